import contextlib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from contextures import Concatenation, InputError, format_spec, parse_spec
from contextures.contexts import (
    RBF,
    SCARF,
    ConvexCombination,
    Convolution,
    Kernel,
    Linear,
    MaskedNeighbors,
    Neighbors,
    TreeTeacher,
)

rates, counts = st.floats(1e-9, 1), st.integers(1, 999)
leaves = st.one_of(
    st.builds(Neighbors, counts, st.none() | counts),
    st.builds(RBF, st.none() | rates),
    st.builds(Kernel, st.sampled_from(["rbf", "poly"]), rates),
    st.builds(MaskedNeighbors, counts, rates, counts),
    st.builds(TreeTeacher, counts, counts, rates, st.booleans()),
    st.builds(SCARF, rates),
    st.builds(Linear),
)
trees = st.recursive(
    leaves,
    lambda parts: st.one_of(
        st.builds(Convolution, st.lists(parts, min_size=1, max_size=3)),
        st.builds(Concatenation, st.lists(parts, min_size=1, max_size=3), counts),
        st.builds(
            ConvexCombination,
            st.lists(parts, min_size=2, max_size=2),
            st.sampled_from([None, "minimax", [0.25, 0.75]]),
        ),
    ),
    max_leaves=6,
)


def described(value):
    if hasattr(value, "get_params"):
        return type(value), {k: described(v) for k, v in value.get_params(deep=False).items()}
    return [described(item) for item in value] if isinstance(value, list) else value


@settings(max_examples=150)
@given(trees)
def test_every_printed_spec_reads_back(context):
    assert described(parse_spec(format_spec(context))) == described(context)


@settings(max_examples=300)
@given(st.lists(st.sampled_from([*"():,=/ '1.", "rbf", "convex", "k", "gamma", "graph", "edges"])))
def test_any_text_is_a_context_or_a_clear_error(pieces):
    with contextlib.suppress(InputError):
        assert format_spec(parse_spec("".join(pieces)))


def test_spacing_case_and_spelling_are_free():
    assert (
        format_spec(parse_spec(" Convex( Neighbours : K = 5 , RBF ) "))
        == "convex(neighbors:k=5,rbf)"
    )


@pytest.mark.parametrize(
    ("spec", "message"),
    [
        ("neigbors", "Did you mean 'neighbors'"),
        ("rbf:k=3", "rbf has no option 'k'"),
        ("rbf:gamma", "name=value"),
        ("convex(rbf", "closing bracket"),
        ("graph", "needs graph:edges="),
        ("rbf:gamma=1,gamma=2", "twice"),
        ("convex(" * 99, "nest more than 16"),
        ("transformation:function=no.such", "cannot be imported"),
    ],
)
def test_faults_are_named(spec, message):
    with pytest.raises(InputError, match=message):
        parse_spec(spec)


def test_paths_may_have_brackets_and_a_tilde(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    np.save(tmp_path / "teacher (copy 2).npy", np.eye(3))
    mix = parse_spec("convex(teacher:embeddings=~/teacher (copy 2).npy,linear)")
    assert len(mix.contexts) == 2
    assert format_spec(mix.contexts[0]) == 'teacher:embeddings="~/teacher (copy 2).npy"'
