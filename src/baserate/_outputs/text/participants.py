"""What became of everybody in the data, as a manuscript's sentences and as a flow diagram."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from baserate._core.analysis.analysis import Analysis
from baserate._core.analysis.finding import Finding
from baserate._formulas.measures import Cells
from baserate._outputs.text.phrases import split
from baserate._reading.rows import Flow, LeftOut
from baserate._wording.messages import Message, msg, sentences

_MOST_GROUPS_LISTED = 30


@dataclass(frozen=True)
class FlowStep:
    """Boxes side by side, each as its lines. Those who leave before this step are in a box `aside`."""

    boxes: Sequence[Sequence[object]]
    aside: Sequence[object] = ()


def observed_cells(finding: Finding) -> Cells | None:
    """Return the table at the cut-off in people, not in weights. Streamed weights leave no such count."""
    point, evidence = finding.matrix, finding.evidence
    if point is None or point.table.counts_rows:
        return point.observed_cells if point else None
    return evidence.unweighted_at(point.typed_threshold) if evidence and point.typed_threshold is not None else None


def _box(title: Message, amount: Message, *more: object) -> list[object]:
    return [msg("{title} (n = {n})", title=title, n=amount), *more]


@dataclass(frozen=True)
class Account:
    """One score's participants. `whole` is the validation if there is a `derivation`."""

    whole: Finding
    derivation: Finding | None
    groups: Sequence[Finding]

    @property
    def _flow(self) -> Flow:
        every = self.whole.all_rows or self.whole.evidence
        return (every.flow if every else None) or Flow(LeftOut())

    @property
    def _by_cluster(self) -> bool:
        return self.whole.clustering is not None and self.whole.clustering.as_units

    @property
    def _analysed(self) -> list[int]:
        parts = (each.sizes for each in (self.whole, self.derivation) if each and each.sizes)
        return [sum(side) for side in zip(*parts, strict=True)]

    @property
    def _unassigned(self) -> int:
        every = self.whole.all_rows
        return sum(every.sizes) - sum(self._analysed) if every and every.sizes else 0

    @property
    def _total(self) -> int:
        if (flow := self._flow).rows is not None:
            return flow.rows
        return sum(self._analysed) + sum(vars(flow.left_out).values()) + flow.unverified

    def _units(self, n: int) -> Message:
        """Write a number of those who are analysed, which are clusters if each counts once."""
        return msg("{n:# cluster|# clusters}", n=n) if self._by_cluster else msg("{n:count}", n=n)

    def _without_reference(self, amount: Message) -> Message:
        if self.whole.question.agreement:
            return msg("{amount} with no comparator result", amount=amount)
        return msg("{amount} with no reference result", amount=amount)

    def _indeterminate(self) -> Iterator[Message]:
        if undecided := sum(self._flow.indeterminate):
            by_class = split(self._flow.indeterminate, self.whole)
            yield msg("{amount} with an indeterminate result ({split})", amount=self._units(undecided), split=by_class)

    @property
    def _lacking_a_predictor(self) -> int:
        return sum(self.whole.sizes) - sum(self.whole.added.sizes) if self.whole.added and self.whole.sizes else 0

    def _exclusions(self) -> Iterator[Message]:
        flow = self._flow
        if (unlabelled := flow.left_out.unlabelled) and flow.unverified:
            yield msg("{n:count} with no reference result, for whom no verified result could stand", n=unlabelled)
        elif unlabelled:
            yield self._without_reference(msg("{n:count}", n=unlabelled))
        if sum(missing := (flow.left_out.positive, flow.left_out.negative)):
            values = {"n": sum(missing), "split": split(missing, self.whole)}
            if self.whole.clustering:
                yield msg("{n:count} with a missing test result or identifier ({split})", **values)
            else:
                yield msg("{n:count} with a missing test result ({split})", **values)
        if self.whole.question.agreement:
            yield from self._indeterminate()
        if flow.weightless:
            yield msg("{n:count} with a weight of 0", n=flow.weightless)
        if repeated := flow.set_aside.get("repeated"):
            yield msg("{n:count} that repeated another", n=repeated)
        if self._unassigned:
            yield msg("{amount} assigned to neither derivation nor validation", amount=self._units(self._unassigned))

    def _allowed_for(self) -> Iterator[Message]:
        """Yield those who are not among the analysed, but whom the estimates take into account."""
        flow = self._flow
        if flow.unverified:
            yield self._without_reference(self._units(flow.unverified))
        if censored := flow.set_aside.get("censored"):
            yield msg("{n:count} censored before the horizon", n=censored)
        if not self.whole.question.agreement:
            yield from self._indeterminate()

    def _in_groups(self) -> Iterator[Message]:
        sizes = {finding.group: finding.sizes for finding in self.groups if finding.sizes}
        if len(sizes) > _MOST_GROUPS_LISTED:
            yield msg("They fell in {n:count} groups.", n=len(sizes))
        else:
            each = [msg("{name}, {split}", name=name, split=split(own, self.whole)) for name, own in sizes.items()]
            yield msg("The groups were: {groups:semicolons}.", groups=each)
        if self.whole.sizes and (rest := sum(self.whole.sizes) - sum(map(sum, sizes.values()))) > 0:
            yield msg("The other {n:count} had no group.", n=rest)

    def sentences(self) -> Iterator[Message]:
        whole, analysed = self.whole, self._analysed
        if whole.question.unit:
            yield msg("The study included {n:count} {unit}.", n=self._total, unit=whole.question.unit)
        elif whole.clustering:
            yield msg("The study included {n:# observation|# observations}.", n=self._total)
        else:
            yield msg("The study included {n:# participant|# participants}.", n=self._total)
        excluded, allowed_for = list(self._exclusions()), list(self._allowed_for())
        if excluded:
            yield msg("We excluded {reasons:and}.", reasons=excluded)
        if allowed_for:
            yield msg("The estimates allow for {reasons:and}.", reasons=allowed_for)
        values = {"amount": self._units(sum(analysed)), "split": split(analysed, whole)}
        if self._by_cluster or (self._lacking_a_predictor and not (excluded or allowed_for)):
            yield msg("We analysed {amount}: {split}.", **values)
        elif excluded or allowed_for:
            yield msg("We analysed the remaining {amount}: {split}.", **values)
        else:
            yield msg("All were analysed: {split}.", **values)
        if self.derivation and self.derivation.sizes and whole.sizes:
            yield msg(
                "Of these, {n:count} were for derivation ({split}), and {m:count} for validation ({others}).",
                n=sum(self.derivation.sizes),
                split=split(self.derivation.sizes, whole),
                m=sum(whole.sizes),
                others=split(whole.sizes, whole),
            )
        if whole.added and (lacking := self._lacking_a_predictor):
            yield msg(
                "A predictor was missing in {n:count}, so the models of added value had {m:count} ({split}).",
                n=lacking,
                m=sum(whole.added.sizes),
                split=split(whole.added.sizes, whole),
            )
        yield from self._in_groups() if self.groups else ()

    def steps(self, *, with_results: bool) -> list[FlowStep]:
        """Return the flow diagram. Its last step has the test's results, if they are wanted and there is a cut-off."""
        whole, aside = self.whole, list[object]()
        for title, reasons in (
            (msg("Excluded"), list(self._exclusions())),
            (msg("Allowed for in the estimates"), list(self._allowed_for())),
        ):
            aside += [title, *(f"• {each}" for each in reasons)] if reasons else []

        def box(title: Message, sizes: Sequence[int]) -> list[object]:
            return _box(title, self._units(sum(sizes)), split(sizes, whole))

        total = msg("{n:count}", n=self._total)
        if self._by_cluster:
            total = msg("{n:# observation|# observations}", n=self._total)
        steps = [
            FlowStep([_box(msg("Included"), total)]),
            FlowStep([box(msg("Analysed"), self._analysed)], aside),
        ]
        if self.derivation and self.derivation.sizes and whole.sizes:
            steps.append(FlowStep([box(msg("Validation"), whole.sizes)], box(msg("Derivation"), self.derivation.sizes)))
        if whole.added and (lacking := self._lacking_a_predictor):
            left = _box(msg("A predictor was missing"), msg("{n:count}", n=lacking))
            steps.append(FlowStep([box(msg("In the models of added value"), whole.added.sizes)], left))
        elif with_results and (cells := observed_cells(whole)):
            results = {"flagged": (cells.tp, cells.fp), "cleared": (cells.fn, cells.tn)}
            steps.append(FlowStep(list(map(box, (msg("Test positive"), msg("Test negative")), results.values()))))
        return steps


def accounts(analysis: Analysis) -> list[tuple[list[str | None], Account]]:
    """Return each distinct account of the participants, with the scores that share it."""
    by_score: dict[str | None, dict[str | None, Finding]] = {}
    for test in analysis.tests:
        by_score.setdefault(test.first.score, {})[test.first.group] = test.first
    found: dict[str, tuple[list[str | None], Account]] = {}
    for score, findings in by_score.items():
        if (whole := findings.get(None)) and whole.sizes:
            derivation = findings.get(analysis.question.derivation) if analysis.question.derivation else None
            account = Account(whole, derivation, [findings[each] for each in analysis.subgroups if each in findings])
            found.setdefault(sentences(account.sentences()), ([], account))[0].append(score)
    return list(found.values())


def paragraphs(analysis: Analysis) -> list[Sequence[object]]:
    """Say what became of the participants, in a paragraph for each set of scores that lose the same ones."""
    told = [(scores, list(map(str, account.sentences()))) for scores, account in accounts(analysis)]
    if len(told) < 2:
        return [said for _, said in told] or [[]]
    # The first sentence, on who was included, is usually every score's.
    shared = 1 if len({said[0] for _, said in told}) == 1 else 0
    own = [[msg("{names:and}: {text}", names=scores, text=sentences(said[shared:]))] for scores, said in told]
    return [told[0][1][:1], *own] if shared else list(own)
