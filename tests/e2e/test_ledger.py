import pytest

from support.envelopes import envelope, fingerprint
from support.gateway import Message
from support.soak import Ledger, kill_rounds, soak


@pytest.mark.timeout(900)
def test_nothing_is_lost_or_reordered_under_each_kind_of_fault(tmp_path):
    count, duplicates, faults = soak(tmp_path, count=16, seed=1)
    assert count > 1000 and len(faults) == 11 and sum(duplicates.values()) <= 12


def test_kills_repeat_nothing(tmp_path):
    count, duplicates, tally = kill_rounds(tmp_path, count=10, seed=1)
    assert count > 1000 and tally["records skipped"] > 0 and not duplicates


def test_the_ledger_can_find_a_loss_a_swap_and_a_duplicate_under_a_new_id(gateway):
    def topic(*serials):
        partition = int(fingerprint(0), 16) % 12
        return [
            Message(partition, offset, fingerprint(0), {"forebay-record-id": name}, records[int(name[0])])
            for offset, name in enumerate(serials)
        ]

    ledger = Ledger(gateway, seed=0, agents=1)
    records = ledger.acknowledged[0] = [envelope(0, {"serial": serial}) for serial in range(3)]
    assert ledger.audit(topic("0", "1", "0", "2")) == {"0": 1}
    for serials, finding in [(("0", "2"), "lost"), (("0", "2", "1"), "order"), (("0", "1", "2", "1b"), "another")]:
        with pytest.raises(AssertionError, match=finding):
            ledger.audit(topic(*serials))
