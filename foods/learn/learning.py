"""Foods learned from photos of which half may be wrongly tagged. It sees only their features.

After Kawano and Yanai's data set expansion (foodness, VisualRank, adaptive SVMs) and Rich et al.'s
learning from hashtags (visualness).
"""

from dataclasses import dataclass, field

import numpy as np
from scipy.special import expit
from sklearn.neighbors import NearestNeighbors
from sklearn.svm import LinearSVC

from ..encoder import unit
from ..learned import LIKENESS_SD, LearnedFood, shares
from ..vocabulary import LOGITS_PER_COSINE, Vocabulary

LEAST_FOODNESS = 0.3  # lenient: a strange dish must pass, and the SVM drops what slips through
FEWEST_PHOTOS, FEWEST_CONFIRMED = 5, 2
LINKED_SHARE = 0.4  # of a tag's photos; under the half that is right, and over any one wrong food
DAMPING = 0.85  # PageRank's
TOP_SHARE = 0.3  # of a tag's photos; well under the half that is right
MOST_EXAMPLES = 1000  # ranked, or on one side of an SVM; more add time and nothing else
SAME_DISH = 0.6  # the likeness of two photos; those of unrelated dishes stay below it
LIKENESS_SPREAD = 0.2  # how much less like their prototype than the top photos right ones may be
LEAST_SHARE = 0.3  # of a tag's food photos that must show one dish
LEAST_VISUALNESS = 0.57  # chance is 0.5; three foods, each half mixed with the others, reach 0.62
CLEAR_SHARE = 0.42  # one dish in this share of its photos, claimed by no other tag, is enough
TWIN_DISTANCE = 0.15  # squared, between two tags' prototypes, over the variance of their photos
SOURCE_GAIN = 3.0  # an adapted SVM pays a ninth as much for weight along its known foods
FOLDS = 4


@dataclass
class Tag:
    """A tag, and what learning finds out about it. Photos are rows of the features."""

    name: str
    photos: np.ndarray
    verdicts: dict[int, bool] = field(default_factory=dict)  # a person's: keep or drop
    meaning: np.ndarray | None = None  # its name, as the text model reads it

    food: np.ndarray = field(default_factory=lambda: np.empty(0, int))  # its photos that are food
    examples: np.ndarray = field(default_factory=lambda: np.empty(0, int))  # the ones trained on
    scores: dict[int, float] = field(default_factory=dict)  # a photo is kept above a half
    visualness: float | None = None
    problem: str = ""  # why it cannot be learned
    twin: "Tag | None" = None  # a more visual tag for the same food, whose name it goes by
    adapted_from: list[str] = field(default_factory=list)

    @property
    def confirmed(self) -> np.ndarray:
        return np.array([photo for photo, keep in self.verdicts.items() if keep], int)


def learn(
    features: np.ndarray,
    tags: list[Tag],
    vocabulary: Vocabulary,
    adapt: bool = True,
    rounds: int = 2,
) -> list[LearnedFood]:
    """Fill in each tag's findings, and give a classifier for each that can be learned."""
    foodness = vocabulary.foodness(features)
    is_food = foodness >= LEAST_FOODNESS
    for tag in tags:
        is_food[tag.confirmed] = True
    count = min(10, len(features))
    neighbours = NearestNeighbors(n_neighbors=count).fit(features).kneighbors(features)[1]
    for tag in tags:
        tag.food = np.array([p for p in tag.photos if tag.verdicts.get(p, is_food[p])], int)
        if len(tag.food) < FEWEST_PHOTOS and len(tag.confirmed) < FEWEST_CONFIRMED:
            tag.problem = (
                f"it needs {FEWEST_PHOTOS} photos of food, or {FEWEST_CONFIRMED} confirmed"
            )
            continue
        tag.examples = _top_photos(tag, features, foodness, neighbours, vocabulary)
        others = np.setdiff1d(np.flatnonzero(is_food), tag.photos)
        tag.visualness = visualness(features[tag.food], features[_sample(others)])
    if not (learnable := _choose([tag for tag in tags if not tag.problem], features, vocabulary)):
        return []
    for _ in range(rounds):
        _sift(learnable, tags, features, is_food, vocabulary, adapt)
    return [_train(tag, learnable, features, is_food, vocabulary, adapt)[0] for tag in learnable]


def visual_rank(features: np.ndarray, bias: np.ndarray) -> np.ndarray:
    """PageRank over links from each photo to those most like it, restarting by `bias`.

    Links go by rank rather than by distance, so that rank drains into the largest cluster, where
    distances would favour the tightest.
    """
    similarity = features @ features.T
    np.fill_diagonal(similarity, -np.inf)
    count = max(1, int(LINKED_SHARE * len(features)))
    links = np.zeros_like(similarity)
    np.put_along_axis(links, np.argsort(-similarity, axis=1)[:, :count], 1 / count, axis=1)
    restart = (1 - DAMPING) * bias / bias.sum()
    return np.linalg.solve(np.eye(len(features)) - DAMPING * links.T, restart)


def visualness(tagged: np.ndarray, others: np.ndarray) -> float | None:
    """The balanced leave-one-out accuracy of telling a tag's photos from the other food photos.

    By the nearer mean, the linear classifier that wrong tags disturb least, and on the tags as
    given: after sifting, any tag would look visual.
    """
    if min(len(tagged), len(others)) < FEWEST_PHOTOS:
        return None

    def recall(own: np.ndarray, rest: np.ndarray) -> float:
        # Each mean's own variance is taken off, or the larger set would always be the nearer.
        n = len(own)
        near = ((own - own.mean(0)) ** 2).sum(1) * (n / (n - 1)) ** 2 - _variance(own) / (n - 1)
        far = ((own - rest.mean(0)) ** 2).sum(1) - _variance(rest) / len(rest)
        return float(np.mean(near < far))

    return (recall(tagged, others) + recall(others, tagged)) / 2


def _top_photos(
    tag: Tag,
    features: np.ndarray,
    foodness: np.ndarray,
    neighbours: np.ndarray,
    vocabulary: Vocabulary,
) -> np.ndarray:
    """Rank restarts at photos of food, among others with this tag, that fit what it means."""
    photos = np.union1d(_sample(tag.food), _sample(tag.confirmed))
    own = features[photos]
    bias = (foodness[photos] + 0.01) * np.isin(neighbours[photos], tag.food).mean(1) ** 2 + 1e-6
    if tag.meaning is not None:
        lead = LOGITS_PER_COSINE * (own @ tag.meaning - (own @ vocabulary.vectors.T).max(1))
        if np.mean(lead > -1) > TOP_SHARE / 2:
            bias *= 0.05 + expit(lead + 2)
    if len(tag.confirmed):
        alike = vocabulary.likeness(own, features[tag.confirmed].mean(0))
        bias *= 0.01 + expit((alike - SAME_DISH) / LIKENESS_SD)
    ranked = photos[np.argsort(-visual_rank(own, bias), kind="stable")]
    return np.union1d(ranked[: max(2, round(TOP_SHARE * len(photos)))], tag.confirmed)


def _choose(tags: list[Tag], features: np.ndarray, vocabulary: Vocabulary) -> list[Tag]:
    """The tags to learn: one for each food, as two would each reject the other's photos."""
    chosen: list[Tag] = []
    for tag in sorted(tags, key=lambda tag: -(tag.visualness or 0)):
        twin = next((each for each in chosen if _are_twins(tag, each, features)), None)
        # Against each top photo, not their mean, which would resemble every food of a mixture.
        pairs = vocabulary.likeness(features[_sample(tag.food)], features[_sample(tag.examples)])
        share = np.mean(np.median(pairs, axis=1) > SAME_DISH)
        visual = (tag.visualness or 0) >= LEAST_VISUALNESS
        if len(tag.confirmed) >= max(FEWEST_CONFIRMED, LEAST_SHARE * len(tag.food)):
            pass  # a person vouches for it
        elif len(tag.food) < LEAST_SHARE * len(tag.photos):
            tag.problem = "most of its photos are not of food"
        elif not visual and (twin or share < CLEAR_SHARE):
            tag.problem = "its photos look like any others"
        elif share < LEAST_SHARE:
            tag.problem = "its photos show many different foods"
        if not tag.problem:
            tag.twin = twin
            chosen += [] if twin else [tag]
    return chosen


def _are_twins(a: Tag, b: Tag, features: np.ndarray) -> bool:
    if len(a.confirmed) and len(b.confirmed) and not np.isin(a.confirmed, b.confirmed).any():
        return False  # a person has told them apart
    one, other = features[a.examples], features[b.examples]
    by_chance = _variance(one) / len(one) + _variance(other) / len(other)
    distance = ((one.mean(0) - other.mean(0)) ** 2).sum() - by_chance
    together = np.isin(a.examples, b.photos).mean() + np.isin(b.examples, a.photos).mean()
    return distance < TWIN_DISTANCE * (1 + together) * (_variance(one) + _variance(other)) / 2


def _sift(
    learnable: list[Tag],
    tags: list[Tag],
    features: np.ndarray,
    is_food: np.ndarray,
    vocabulary: Vocabulary,
    adapt: bool,
) -> None:
    """Score every photo by SVMs that were not trained on it, and take the kept as examples."""
    margins = [_train(tag, learnable, features, is_food, vocabulary, adapt)[1] for tag in learnable]
    for tag, share in zip(learnable, shares(np.transpose(margins)).T, strict=True):
        likeness = _likeness(tag, features, vocabulary)
        least = np.median(likeness[tag.examples]) - LIKENESS_SPREAD
        score = np.minimum(share, expit((likeness - least) / LIKENESS_SD))
        kept = []
        for each in [each for each in tags if each is tag or each.twin is tag]:
            each.scores = {p: float(each.verdicts.get(p, float(score[p]))) for p in each.food}
            kept += [photo for photo, value in each.scores.items() if value > 0.5]
        if len(set(kept)) >= FEWEST_CONFIRMED:
            tag.examples = np.unique(kept)


def _train(
    tag: Tag,
    learnable: list[Tag],
    features: np.ndarray,
    is_food: np.ndarray,
    vocabulary: Vocabulary,
    adapt: bool,
) -> tuple[LearnedFood, np.ndarray]:
    """A tag's classifier, and each photo's margin from one that was trained without it."""
    # A photo that merely lacks the tag may still show this food, so it is no counter-example.
    against = ~is_food | (_likeness(tag, features, vocabulary) < SAME_DISH)
    against[[photo for other in learnable for photo in other.examples]] = True
    against[[photo for photo, keep in tag.verdicts.items() if not keep and is_food[photo]]] = True
    against[tag.examples] = False
    right, wrong = _sample(tag.examples), _sample(np.flatnonzero(against))
    prototype = features[right].mean(0)
    if len(wrong) < 2:  # nothing to tell it from, so likeness alone decides
        nothing = [0.0] * len(prototype)
        return LearnedFood(tag.name, nothing, 1.0, _listed(prototype)), np.ones(len(features))

    rows = np.concatenate([right, wrong])
    own, sign = features[rows], np.repeat([1, -1], [len(right), len(wrong)])
    related = vocabulary.related(prototype)
    known = unit(vocabulary.vectors[related].mean(0) - vocabulary.vectors.mean(0))
    sources = [0 * known, SOURCE_GAIN * known] if adapt else [0 * known]
    trials = [_held_out_margins(own, sign, source) for source in sources]
    losses = [np.maximum(1 - sign * margins, 0) for margins in trials]
    best = int(np.argmin([loss[sign > 0].mean() + loss[sign < 0].mean() for loss in losses]))
    tag.adapted_from = [vocabulary.forms[row] for row in related] if best else []

    weights, bias = fit_svm(own, sign, sources[best])
    margins = features @ weights + bias
    margins[rows] = trials[best]
    return LearnedFood(tag.name, _listed(weights), round(bias, 6), _listed(prototype)), margins


def fit_svm(features: np.ndarray, sign: np.ndarray, source: np.ndarray) -> tuple[np.ndarray, float]:
    """A linear SVM that may lean on a known classifier, by taking its output as a feature."""
    centre = (features[sign > 0].mean(0) + features[sign < 0].mean(0)) / 2
    inputs = np.column_stack([features - centre, (features - centre) @ source])
    svm = LinearSVC(class_weight="balanced", random_state=0, max_iter=10_000).fit(inputs, sign)
    weights = svm.coef_[0, :-1] + svm.coef_[0, -1] * source
    return weights, float(np.ravel(svm.intercept_)[0] - centre @ weights)


def _held_out_margins(features: np.ndarray, sign: np.ndarray, source: np.ndarray) -> np.ndarray:
    margins = np.empty(len(features))
    for fold in range(FOLDS):
        held = np.arange(len(features)) % FOLDS == fold
        weights, bias = fit_svm(features[~held], sign[~held], source)
        margins[held] = features[held] @ weights + bias
    return margins


def _likeness(tag: Tag, features: np.ndarray, vocabulary: Vocabulary) -> np.ndarray:
    return vocabulary.likeness(features, features[tag.examples].mean(0))


def _variance(features: np.ndarray) -> float:
    return float(features.var(0, ddof=1).sum())


def _sample(photos: np.ndarray) -> np.ndarray:
    return photos[np.linspace(0, len(photos) - 1, min(len(photos), MOST_EXAMPLES)).astype(int)]


def _listed(vector: np.ndarray) -> list[float]:
    return vector.astype(float).round(6).tolist()
