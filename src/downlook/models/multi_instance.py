"""Multi-instance multi-label learning, as in the 360Action paper's section 4.2.

Scores are (bags, instances, classes). `present` (bags, instances) is false for padding.
"""

import torch
from torch import Tensor
from torch.nn import functional

ABSENT_SCORE = -1e4
"""What pooling gives a bag with no instances: nothing happens there."""


def _padded_with_absence(scores: Tensor, present: Tensor) -> Tensor:
    return scores.float().masked_fill(~present[..., None], ABSENT_SCORE)


def _or_absent(pooled: Tensor, present: Tensor) -> Tensor:
    return pooled.masked_fill(~present.any(1, keepdim=True), ABSENT_SCORE)


def _counts(present: Tensor) -> Tensor:
    return present.sum(1, keepdim=True).clamp(min=1)


def mean_pool(scores: Tensor, present: Tensor) -> Tensor:
    """Eq. 5."""
    return _or_absent((scores * present[..., None]).sum(1) / _counts(present), present)


def max_pool(scores: Tensor, present: Tensor) -> Tensor:
    """Eq. 6."""
    return _padded_with_absence(scores, present).amax(1)


def lse_pool(scores: Tensor, present: Tensor, r: float) -> Tensor:
    """Eq. 7."""
    return _or_absent((_padded_with_absence(r * scores, present).logsumexp(1) - _counts(present).log()) / r, present)


def sum_pool(scores: Tensor, present: Tensor, r: float) -> Tensor:
    """Eq. 7 without its division by the count: one person's wave is as much a wave in a long or crowded clip."""
    return lse_pool(scores, present, r) + _counts(present).log() / r


def in_bags(scores: Tensor, present: Tensor) -> Tensor:
    """From the scores of the present instances alone, (instances, classes)."""
    return scores.new_zeros(*present.shape, scores.shape[1]).masked_scatter(present[..., None], scores)


def attention_pool(scores: Tensor, present: Tensor, attention: Tensor) -> Tensor:
    """`attention` is a logit for each instance, (bags, instances, 1)."""
    return _or_absent((_padded_with_absence(attention, present).softmax(1) * scores).sum(1), present)


def sparsity(scores: Tensor, present: Tensor) -> Tensor:
    """Eqs. 10 and 11, for each bag: how far its instances are from scoring one action each."""
    log_p = functional.logsigmoid(scores.float())
    return (((log_p - log_p.amax(-1, keepdim=True)).exp().sum(-1) - 1) * present).sum(1)


def tag_loss(scores: Tensor, tags: Tensor, known: Tensor, exclusive: bool) -> Tensor:
    """Eqs. 8 and 9, for each bag's pooled `scores`. Where a clip has exactly one tag, the classes compete instead."""
    if exclusive:
        return -(tags * scores.float().log_softmax(-1)).sum(-1)
    return functional.binary_cross_entropy_with_logits(scores.float(), tags, known, reduction="none").sum(-1)


def probabilities(scores: Tensor, exclusive: bool) -> Tensor:
    return scores.softmax(-1) if exclusive else torch.sigmoid(scores)
