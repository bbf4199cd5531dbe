"""The files that are described as free of rows hold none."""

import pytest

from contextures import ContextureWarning
from contextures.report.summary import notice_records
from contextures.runtime.notices import Code, notify_count, recording


def test_a_warning_quotes_the_data_and_its_record_does_not():
    warned = pytest.warns(ContextureWarning, match="Unread: 5 cells. One is 'x7'.")
    with warned, recording() as notices:
        notify_count(Code.UNREAD_CELLS, "Unread", 2, "cells.", quoting="One is 'x7'.")
        notify_count(Code.UNREAD_CELLS, "Unread", 3, "cells.", quoting="One is 'y8'.")
    records = notice_records(notices)
    assert records["notes"] == ["Unread: 5 cells."]
    assert "x7" not in str(records)
