site_name: baserate
site_description: What a diagnostic test or classifier is worth at any prevalence.
use_directory_urls: false
theme:
  variant: classic
  font: false
  features: [navigation.sections, content.code.copy]
validation:
  invalid_links: true
  invalid_link_anchors: true
markdown_extensions:
  - attr_list
  - mkdocs-click
  - pymdownx.superfences
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            filters: ["!^_"]
            members_order: source
            show_bases: false
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            separate_signature: true
            heading_level: 3
nav:
  - Start: index.md
  - app.md
  - why.md
  - For everyone:
      - guides/cut-off.md
      - guides/compare.md
      - guides/probabilities.md
      - figures.md
      - report.md
  - For medical researchers:
      - guides/study.md
      - guides/design.md
      - guides/follow-up.md
      - guides/clinic.md
  - For machine learning engineers:
      - guides/models.md
      - guides/few-labels.md
      - guides/ship.md
      - guides/watch.md
  - 日本語:
      - why.ja.md
      - guides/study.ja.md
  - Reference:
      - Methods:
          - methods.md
          - methods/intervals.md
          - methods/cut-offs.md
          - methods/comparisons.md
          - methods/weights.md
          - methods/clusters.md
          - methods/incomplete.md
          - methods/classes.md
          - methods/clinic.md
          - methods/pooling.md
          - methods/probabilities.md
          - methods/prevalence.md
          - methods/watching.md
          - methods/plans.md
      - Coverage:
          - coverage.md
          - coverage/simulations.md
          - coverage/intervals.md
          - coverage/cut-offs.md
          - coverage/comparisons.md
          - coverage/weights.md
          - coverage/clusters.md
          - coverage/incomplete.md
          - coverage/classes.md
          - coverage/clinic.md
          - coverage/pooling.md
          - coverage/probabilities.md
          - coverage/prevalence.md
          - coverage/watching.md
          - coverage/plans.md
      - speed.md
      - input-formats.md
      - reference/output.md
      - reference/decision.md
      - reference/sample.md
      - reference/api.md
      - reference/commands.md
      - reference/other-tools.md
  - contributing.md

extra_css: [tables.css]
