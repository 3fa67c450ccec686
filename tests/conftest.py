import pytest


@pytest.fixture(autouse=True, scope="session")
def own_user_state(tmp_path_factory):
    """Reductions with a script leave a note in the user's home, which the tests must not."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))
        yield
