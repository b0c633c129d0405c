import pytest
import reference


@pytest.fixture(scope="session")
def cases(tmp_path_factory):
    """The folder of reference cases."""
    return reference.write(tmp_path_factory.mktemp("cases") / "référence 🙂")
