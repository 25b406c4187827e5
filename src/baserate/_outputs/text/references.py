"""What a paper calls each method, and the references for it."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from baserate._core.estimate import EFFECTIVE
from baserate._formulas.table_intervals import WIDENED
from baserate._wording.blocks import Block, Heading
from baserate._wording.messages import Message, msg

PAPERS = {
    "begg": "Begg CB, Greenes RA. Assessment of diagnostic tests when disease verification is subject to selection "
    "bias. Biometrics 1983;39:207–215.",
    "blanche": "Blanche P, Dartigues JF, Jacqmin-Gadda H. Estimating and comparing time-dependent areas under receiver "
    "operating characteristic curves for censored event times with competing risks. Stat Med 2013;32:5381–5397.",
    "bonett": "Bonett DG, Price RM. Adjusted Wald confidence interval for a difference of binomial proportions based "
    "on paired data. J Educ Behav Stat 2012;37:479–488.",
    "chu": "Chu H, Cole SR. Bivariate meta-analysis of sensitivity and specificity with sparse data: a generalized "
    "linear mixed model approach. J Clin Epidemiol 2006;59:1331–1332.",
    "chung": "Chung Y, Gelman A, Rabe-Hesketh S, Liu J, Dorie V. Weakly informative prior for point estimation of "
    "covariance matrices in hierarchical models. J Educ Behav Stat 2015;40:136–157.",
    "clopper": "Clopper CJ, Pearson ES. The use of confidence or fiducial limits illustrated in the case of the "
    "binomial. Biometrika 1934;26:404–413.",
    "cox": "Cox DR. Two further applications of a model for binary regression. Biometrika 1958;45:562–565.",
    "delong": "DeLong ER, DeLong DM, Clarke-Pearson DL. Comparing the areas under two or more correlated receiver "
    "operating characteristic curves: a nonparametric approach. Biometrics 1988;44:837–845.",
    "donner": "Donner A, Zou GY. Closed-form confidence intervals for functions of the normal mean and standard "
    "deviation. Stat Methods Med Res 2012;21:347–359.",
    "gu": "Gu W, Pepe MS. Estimating the capacity for improvement in risk prediction with a marker. Biostatistics "
    "2009;10:172–186.",
    "harrell": "Harrell FE Jr, Lee KL, Mark DB. Multivariable prognostic models: issues in developing models, "
    "evaluating assumptions and adequacy, and measuring and reducing errors. Stat Med 1996;15:361–387.",
    "holm": "Holm S. A simple sequentially rejective multiple test procedure. Scand J Stat 1979;6:65–70.",
    "korn": "Korn EL, Graubard BI. Confidence intervals for proportions with small expected number of positive counts "
    "estimated from survey data. Surv Methodol 1998;24:193–201.",
    "kosinski": "Kosinski AS. A weighted generalized score statistic for comparison of predictive values of diagnostic "
    "tests. Stat Med 2013;32:964–977.",
    "mcnemar": "McNemar Q. Note on the sampling error of the difference between correlated proportions or percentages. "
    "Psychometrika 1947;12:153–157.",
    "mercaldo": "Mercaldo ND, Lau KF, Zhou XH. Confidence intervals for predictive values with an emphasis to "
    "case-control studies. Stat Med 2007;26:2170–2183.",
    "miettinen": "Miettinen O, Nurminen M. Comparative analysis of two rates. Stat Med 1985;4:213–226.",
    "newcombe": "Newcombe RG. Confidence intervals for an effect size measure based on the Mann-Whitney statistic. "
    "Part 2: asymptotic methods and evaluation. Stat Med 2006;25:559–573.",
    "obuchowski": "Obuchowski NA. Nonparametric analysis of clustered ROC curve data. Biometrics 1997;53:567–578.",
    "pepe": "Pepe MS, Kerr KF, Longton G, Wang Z. Testing for improvement in prediction model performance. Stat Med "
    "2013;32:1467–1482.",
    "rao": "Rao JNK, Scott AJ. On chi-squared tests for multiway contingency tables with cell proportions estimated "
    "from survey data. Ann Stat 1984;12:46–60.",
    "rubin": "Rubin DB. The Bayesian bootstrap. Ann Stat 1981;9:130–134.",
    "simel": "Simel DL, Samsa GP, Matchar DB. Likelihood ratios with confidence: sample size estimation for diagnostic "
    "test studies. J Clin Epidemiol 1991;44:763–770.",
    "tango": "Tango T. Equivalence test and confidence interval for the difference in proportions for the "
    "paired-sample design. Stat Med 1998;17:891–908.",
    "uno": "Uno H, Cai T, Tian L, Wei LJ. Evaluating prediction rules for t-year survivors with censored regression "
    "models. J Am Stat Assoc 2007;102:527–537.",
    "vickers": "Vickers AJ, Elkin EB. Decision curve analysis: a novel method for evaluating prediction models. Med "
    "Decis Making 2006;26:565–574.",
    "wilson": "Wilson EB. Probable inference, the law of succession, and statistical inference. J Am Stat Assoc "
    "1927;22:209–212.",
    "youden": "Youden WJ. Index for rating diagnostic tests. Cancer 1950;3:32–35.",
    "zou": "Zou GY, Donner A. Construction of confidence limits about effect measures: a general approach. Stat Med "
    "2008;27:1693–1702.",
}

# For each method: its name in a paper, then the keys of its references.
MethodNames = Mapping[str, tuple[Message, *tuple[str, ...]]]

RANDOM_METHODS = {"joint", "dirichlet", "bootstrap", "kosinski", "gu_pepe"}
BETWEEN_GROUPS_METHODS: MethodNames = {
    "delong": (msg("DeLong's variances with Welch's t test"), "delong"),
    "delong" + WIDENED: (msg("DeLong's variances, widened for the design, with Welch's t test"), "delong"),
    "miettinen_nurminen": (msg("Miettinen and Nurminen's score test and interval"), "miettinen"),
    "mover": (msg("MOVER on the two groups' intervals"), "zou"),
}


@dataclass
class References:
    """The papers cited so far, numbered in order of citation. Unless `numbered`, citations are left out."""

    numbered: bool = True
    _cited: list[str] = field(default_factory=list)

    def cite(self, text: object, *papers: str) -> object:
        if not (self.numbered and papers):
            return text
        self._cited += [paper for paper in papers if paper not in self._cited]
        numbers = sorted(self._cited.index(paper) + 1 for paper in papers)
        return Message("{text} [{numbers}]", {"text": text, "numbers": ",".join(map(str, numbers))})

    def mover(self) -> object:
        """Name MOVER, in full unless it was cited before."""
        name = "MOVER" if "zou" in self._cited else msg("the method of variance estimates recovery (MOVER)")
        return self.cite(name, "zou")

    def blocks(self) -> list[Block]:
        """Return the numbered list of papers under its heading, or nothing if none was cited."""
        listed = [f"[{number}] {PAPERS[paper]}" for number, paper in enumerate(self._cited, 1)]
        return [Heading(msg("References")), *listed] if listed else []


def interval_methods(*, clustered: bool) -> MethodNames:
    names: MethodNames = {
        "exact": (msg("the Clopper-Pearson method"), "clopper"),
        "wilson": (msg("Wilson's score method"), "wilson"),
        "exact" + EFFECTIVE: (msg("the Clopper-Pearson method on effective counts"), "clopper", "korn"),
        "wilson" + EFFECTIVE: (msg("Wilson's score method on effective counts"), "wilson"),
        "mover": (msg("the method of variance estimates recovery (MOVER) on Clopper-Pearson limits"), "zou", "donner"),
        "logit": (msg("Mercaldo's logit method"), "mercaldo"),
        "adjusted_logit": (msg("Mercaldo's adjusted logit method"), "mercaldo"),
        "log": (msg("the log method"), "simel"),
        "joint": (msg("joint draws of sensitivity, specificity and prevalence"),),
        "newcombe": (msg("Newcombe's score method"), "newcombe"),
        "modified_newcombe": (
            msg("Newcombe's score method (widened where DeLong's variance is larger)"),
            "newcombe",
            "delong",
        ),
        "delong": (msg("DeLong's method"), "delong"),
        "dirichlet": (msg("a Bayesian bootstrap with one extra observation in each class"), "rubin"),
        "korn_graubard": (msg("Korn and Graubard's method"), "korn"),
        "bivariate": (
            msg("the bivariate model's penalised fit, with t on the number of studies less one"),
            "chu",
            "chung",
        ),
        "univariate": (
            msg("the model's penalised fit for one rate, and the Clopper-Pearson method for the other"),
            "chung",
            "clopper",
        ),
        "summed": (msg("the Clopper-Pearson method on the summed counts"), "clopper"),
        "bootstrap": (msg("the stratified percentile bootstrap"),),
    }
    in_clusters: MethodNames = {
        "modified_newcombe": (
            msg("Newcombe's score method (widened where the clusters' variance is larger)"),
            "newcombe",
            "obuchowski",
        ),
        "delong": (msg("Obuchowski's method"), "obuchowski"),
    }
    return {**names, **in_clusters} if clustered else names


def paired_methods(*, clustered: bool) -> MethodNames:
    names: MethodNames = {
        "delong": (msg("DeLong's test"), "delong"),
        "delong" + WIDENED: (msg("DeLong's test (its variance widened for the sampling weights)"), "delong"),
        "dirichlet": (msg("a paired Bayesian bootstrap"), "rubin"),
        "mcnemar": (msg("McNemar's exact test with Bonett and Price's interval"), "mcnemar", "bonett"),
        "mcnemar" + WIDENED: (
            msg("McNemar's test with Bonett and Price's interval, on effective counts,"),
            "mcnemar",
            "bonett",
        ),
        "tango": (msg("Tango's score test and interval"), "tango"),
        "tango" + WIDENED: (msg("Tango's score test and interval on effective counts"), "tango"),
        "paired_mover": (msg("MOVER on the paired differences in each class"), "zou"),
        "kosinski": (msg("Kosinski's weighted score test with a Bayesian bootstrap interval"), "kosinski", "rubin"),
        "gu_pepe": (msg("Gu and Pepe's test of likelihood ratios with a Bayesian bootstrap interval"), "gu", "rubin"),
    }
    in_clusters: MethodNames = {
        "delong": (msg("Obuchowski's test"), "obuchowski"),
        "delong" + WIDENED: (msg("Obuchowski's test (its variance widened for few clusters)"), "obuchowski"),
    }
    return {**names, **in_clusters} if clustered else names
