import pytest

from querist.errors import Invalid
from querist.runtime.settings import Settings, load_settings


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("public_url", "labels.example"),
        ("public_url", "https://me:hunter2@labels.example"),
        ("public_url", "https://labels.example/?a=1"),
        ("public_url", "https://labels.example/v1"),
        ("allowed_origins", "tool.example"),
        ("allowed_origins", "https://tool.example/path"),
        ("allowed_origins", "https://*.example"),
        ("redis_dir", "/no/such/folder"),
        ("secret_key", "hunter2"),
    ],
)
def test_a_wrong_setting_is_named_without_its_password(name, value):
    with pytest.raises(Invalid, match=f"QUERIST_{name.upper()}") as caught:
        load_settings(**{name: value})
    assert "hunter2" not in str(caught.value)


def test_origins_are_written_as_browsers_send_them():
    given = "https://Tool.example:443/, http://localhost:3000"
    assert Settings(allowed_origins=given).origins() == ["https://tool.example", "http://localhost:3000"]
    assert Settings().origins() == []


def test_the_secret_is_made_once_and_for_its_owner_alone(tmp_path):
    assert Settings(data_dir=tmp_path).secret() == Settings(data_dir=tmp_path).secret()
    (file,) = tmp_path.iterdir()
    assert file.stat().st_mode & 0o077 == 0
    with pytest.raises(Invalid, match="QUERIST_SECRET_KEY"):
        Settings(data_dir=file / "not a folder").secret()
