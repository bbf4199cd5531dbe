"""The model's tuned constants, each with its reason.

They were chosen on the tables of benchmarks/few_labels.py. Those of one learner alone are at the
top of its own file, and the default contexts are in `data.default_contexts`.
"""

#: Components learned for each context. The probe's shrinkage makes spare ones harmless.
COMPONENTS = 128

#: Folds in which a learner without a closed form predicts the labels that it has not seen.
FOLDS = 5
#: A test has a seed of its own, so that trying seeds cannot buy a verdict.
TEST_SEED = 0
#: With more labels than this, one held-out part is enough to choose by, and costs a fifth.
MOST_CROSS_VALIDATED = 1500
#: Choices rest on at most this many labels. More would cost cubic time, and change few choices.
CHOICE_LABELS = 2000
#: The held-out part is at most one label in this many, so that most still serve for fitting.
LABELS_PER_HELD_OUT = 3
#: A test's model is not refitted on its held-out part if that is under one label in this many.
LABELS_PER_SPARED = 10
#: With more training labels than this, the slow learners are only tried roughly. Those that then
#: earn a weight are fitted in full.
MOST_LABELS_FOR_FULL_TRIALS = 10_000
#: Refitting in folds needs a few labels in each.
LEAST_LABELS_TO_REFIT = 15

#: Two scalings are compared on this many labels, by a wide and a narrow Gaussian kernel.
SCALING_LABELS = 600
SCALING_GAMMAS = (0.1, 1)
#: If under this share of the labelled rows are unique, new rows will repeat known ones too.
LEAST_UNIQUE_SHARE = 0.1

#: The blend's pull towards even weights, in labels' worth of evidence. Few labels rank badly.
CAUTION = 60.0
#: A smaller weight changes no prediction that matters, and would cost a whole learner.
LEAST_WEIGHT = 0.015
#: A default contexture that compares a row with training rows must lower the blend's error by this
#: share, since that can take as long as all the rest of a prediction.
LEAST_GAIN_OF_A_CONTEXTURE = 0.01
#: From this many held-out labels on, they tell which slow learners the blend can do without.
LEAST_LABELS_TO_DROP_LEARNERS = 300
#: Dropping those may raise the error on `CHOICE_LABELS` by this share, and on fewer by less.
MOST_LOSS_BY_DROPPING = 0.003
#: `transform` keeps the components that hold this share of the weight in the best probe.
KEPT_PROBE_ENERGY = 0.95
