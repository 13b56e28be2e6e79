"""Evidence while labels wait for an answer after a change of classes."""

import numpy as np

from quality.world import World
from querist.quality.evidence.audits import AUDIT, audit_order
from querist.quality.evidence.sample import Samples
from querist.sessions.label_log import Event
from querist.sessions.votes import Outdated


def test_the_audit_sample_does_not_end_early_to_leave_outdated_labels_out():
    """Where it ends would then depend on the labels, and it would understate the class that was split."""
    world = World()
    audits = audit_order(world.state, 60)[:60]
    world.log(audits[:50], reasons=[AUDIT] * 50)
    outdated = (Event(50, int(row), "ann", "label", Outdated(((1, 2),)), AUDIT) for row in audits[50:])
    world.state.label_log.extend(outdated)
    assert np.array_equal(Samples.at(world.state, world.seq).unknown, audits[50:])
