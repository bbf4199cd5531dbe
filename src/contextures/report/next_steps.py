"""What to do after a fit. All of the report's advice is decided here, so that none contradicts."""

from contextures.report.answers import LABELS_TO_TELL, closest_baseline, sharper_metric
from contextures.report.fine_tuning import fine_tuning_step
from contextures.report.shares import leads
from contextures.report.wordings import wording_of
from contextures.report.words import METHODS, Summary, has_notice
from contextures.runtime.advice import next_step, rerun
from contextures.runtime.errors import counted
from contextures.runtime.notices import Code

_MOST_ROWS_TO_ASK_FOR = 200  # about an hour's work, after which a fit can say more
_LONGER = 4  # times the seconds of a fit whose limit cut its test short


def next_steps(summary: Summary) -> list[str]:
    """Return the steps, the most pressing first. Each may end in a line to copy."""
    tune = fine_tuning_step(summary["fine_tuning"])
    if summary["evaluation"] is None:
        steps = [_more_labels(summary)]
    elif summary["withheld"] == Code.LEAK:
        settling = "Before you use the model, settle the suspect column by one of the ways above."
        steps = [settling, _more_labels(summary)]
    elif summary["withheld"]:
        steps = [_more_labels(summary)]
    elif _verdict(summary) == "chance":
        steps = [_see_past_guessing(summary), _more_labels(summary), tune]
    elif (
        summary["saved"] not in summary["evaluation"]["beat_guessing"]
        and _verdict(summary) == "unknown"
    ):
        steps = [_more_labels(summary), tune]
    elif _verdict(summary) == "worse" and summary["saved"] != _rival(summary):
        steps = [_save_the_rival(summary, "For a better score,"), _more_labels(summary), tune]
    else:
        steps = [_predict(summary), _more_labels(summary), tune or _simplify(summary)]
    return [step for step in steps if step]


def labels_the_test_lacks(summary: Summary) -> int:
    """Count the further random labels that it takes to give a verdict and to make a promise."""
    if summary["evaluation"] is None:
        return max(LABELS_TO_TELL - _n_testable(summary), 0)
    if summary["withheld"] == Code.UNREPRESENTATIVE_LABELS:
        return LABELS_TO_TELL
    is_open = _verdict(summary) in ("unknown", "chance")
    is_rough = is_open or summary["random_labels"] is not None
    for_verdict = LABELS_TO_TELL - summary["evaluation"]["n_held_out"] if is_rough else 0
    trust = summary["trust"]
    return max(for_verdict, wording_of(summary).labels_for_promise(trust) if trust else 0)


def _n_testable(summary: Summary) -> int:
    return summary["labelled"] if summary["random_labels"] is None else summary["random_labels"]


def _see_past_guessing(summary: Summary) -> str:
    if metric := sharper_metric(summary):
        return rerun("Judge it by a metric that one common class cannot sway", metric=metric)
    if summary["evaluation"]["n_held_out"] < LABELS_TO_TELL:
        return "Do not use the model yet. On so few labels, a useful one can look like a guess."
    return "Do not use the model yet. Check that the columns can predict this target."


def _verdict(summary: Summary) -> str:
    return summary["answers"]["baselines"]["verdict"]


def _rival(summary: Summary) -> str:
    return closest_baseline(summary["evaluation"])


def _save_the_rival(summary: Summary, reason: str) -> str:
    rival = _rival(summary)
    as_tested = {"guess": None} if summary["guesses"] else {}  # it read the guess as a column
    return rerun(f"{reason} save the {METHODS[rival].lower()}", keep=rival, **as_tested)


def _simplify(summary: Summary) -> str:
    if _verdict(summary) != "no difference" or summary["saved"] != "model" or summary["guesses"]:
        return ""
    return _save_the_rival(summary, "If you would rather have a simpler model,")


def _predict(summary: Summary) -> str:
    promise = wording_of(summary).promise(summary["trust"])
    lead = "Predict the rows"
    if summary["labelled"] == summary["rows"]:
        lead = "Predict new rows, given in place of these"
    if promise is None:
        return next_step(lead, "predict")
    asked = {promise.name: promise.value}
    return next_step(f"{lead}, and {promise.gets}", "predict", **asked)


def _more_labels(summary: Summary) -> str:
    n_lacking = labels_the_test_lacks(summary)
    seconds = max(1, round(_LONGER * summary["seconds"]))
    if summary["evaluation"] and summary["evaluation"]["cut_short"]:
        return rerun("Allow more time, for a fair test of the baselines", time_limit=seconds)
    if n_lacking and not summary["withheld"] and _was_test_cut_short(summary):
        return rerun("Allow more time, to test on more of the labels", time_limit=seconds)
    if leads(summary) and summary["counting"]["labels_to_halve"] != 0:
        n_wanted = max(summary["counting"]["labels_to_halve"] or 0, n_lacking, LABELS_TO_TELL)
        return _label(summary, n_wanted, "to count more closely", goal="count")
    if n_lacking:
        return _label(summary, n_lacking, "at random, so that the test can say more", check=1.0)
    curve = summary["learning_curve"]
    if curve is None or curve["more_labels_pay"]:
        return _label(summary, summary["labelled"], "to improve the model")
    return ""


def _was_test_cut_short(summary: Summary) -> bool:
    was_hurried = has_notice(summary, Code.TIME_LIMIT)
    n_tested = summary["evaluation"]["n_held_out"] if summary["evaluation"] else 0
    return was_hurried and n_tested < _n_testable(summary)


def _label(summary: Summary, n_wanted: int, purpose: str, **more: object) -> str:
    n_unlabelled = summary["rows"] - summary["labelled"]
    if not n_unlabelled:
        return f"Collect and label more rows {purpose}."
    n_rows = min(n_wanted, n_unlabelled, _MOST_ROWS_TO_ASK_FOR)
    lead = f"Label {counted(n_rows, 'more row')} {purpose}"
    return next_step(lead, "suggest", n=n_rows, **more) or f"{lead}."
