"""Fit the two linear classifiers and cross-validate them: `python -m benchmarks.labelled`.

Writes results/kinds.safetensors and results/critic.safetensors, which belong in calibrate/weights.
"""

from itertools import groupby
from pathlib import Path

import torch
from scipy.stats import mannwhitneyu
from torch import nn
from torch.nn import functional as F

from benchmarks.labelled.fills import fills_of
from benchmarks.labelled.outlines import outlines, room, rows
from calibrate import critic, kinds, masks
from calibrate.fill_marks import fill_marks
from calibrate.regions import WHOLE, working_size
from calibrate.tensors import save_weights

FOLDS = 5
NOTICED = torch.tensor([0, 0.45, 1])
"""By grade: the chance that a viewer notices the fill."""


def fitted(features, targets, measures, decay):
    """A softmax over `targets`' columns, or a logistic model of a single column.

    The last `measures` features are few and telling, so they are held back less than the networks' own.
    """
    mean, spread = features.mean(0), features.std(0)
    spread[-measures:] /= 5.5
    standard, layer = (features - mean) / spread, nn.Linear(features.shape[1], targets.shape[1])
    loss_of = F.cross_entropy if targets.shape[1] > 1 else F.binary_cross_entropy_with_logits
    optimiser = torch.optim.LBFGS(layer.parameters(), max_iter=100, line_search_fn="strong_wolfe")

    def loss():
        optimiser.zero_grad()
        value = loss_of(layer(standard), targets) + decay * layer.weight.square().sum()
        value.backward()
        return value

    optimiser.step(loss)
    layer.requires_grad_(False)
    layer.weight /= spread
    layer.bias -= layer.weight @ mean
    return layer


def held_out(name, pictures, features, targets, *settings):
    """Save the model of all the rows. Returns each row's logits from a model that never saw its picture."""
    Path("results").mkdir(exist_ok=True)
    save_weights(fitted(features, targets, *settings), Path("results") / f"{name}.safetensors")
    names, logits = sorted(set(pictures)), torch.zeros_like(targets)
    folds = torch.tensor([names.index(picture) % FOLDS for picture in pictures])
    for fold in range(FOLDS):
        test = folds == fold
        logits[test] = fitted(features[~test], targets[~test], *settings)(features[test])
    return logits


def outline_features():
    for picture, outline, _ in outlines():
        mask = masks.tidy(outline.mask(working_size(room(picture).size)))
        yield kinds.features(room(picture).plate, mask, outline)


def fill_features():
    for (members, margin), group in groupby(rows("fills.csv"), lambda row: (row["outlines"], row["margin"])):
        fills = fills_of([int(each) for each in members.split()], margin)
        for row in group:
            image = fills.made(row["fill"]).image
            yield critic.features(fills.site, image, fill_marks(fills.site, image))


def main():
    truth = torch.tensor([kinds.KINDS.index(each.kind) for each in outlines()])
    features, pictures = torch.stack(list(outline_features())), [each.picture for each in outlines()]
    logits = held_out("kinds", pictures, features, F.one_hot(truth).float(), kinds.MEASURES, 0.15)
    for index, kind in enumerate(kinds.KINDS):
        taken = logits[truth == index].softmax(1)[:, 0] > WHOLE
        print(f"{kind:6} taken for a thing: {taken.float().mean():.0%} of {len(taken)}")

    graded = rows("fills.csv")
    grades = torch.tensor([int(row["grade"]) for row in graded])
    features = torch.stack(list(fill_features()))
    pictures = [outlines()[int(row["outlines"].split()[0])].picture for row in graded]
    logits = held_out("critic", pictures, features, NOTICED[grades, None], critic.MEASURES, 0.4)
    doubts = logits[:, 0].sigmoid()
    for grade in range(len(NOTICED)):
        passed = doubts[grades == grade] < critic.LIMIT
        print(f"grade {grade} passed: {passed.float().mean():.0%} of {len(passed)}")
    bad, other = doubts[grades == 2], doubts[grades < 2]
    print(f"AUC for grade 2: {mannwhitneyu(bad, other).statistic / len(bad) / len(other):.3f}")


if __name__ == "__main__":
    main()
