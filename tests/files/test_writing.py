import errno

import pytest

from modeling_elmo import ElmoError
from modeling_elmo.files.writing import atomic_write, write_text


@pytest.mark.parametrize(
    ("failure", "raised"), [(KeyboardInterrupt(), KeyboardInterrupt), (OSError(errno.ENOSPC, "full"), ElmoError)]
)
def test_a_failure_leaves_the_earlier_output_and_no_draft(failure, raised, tmp_path):
    def write():
        with atomic_write(tmp_path / "out") as draft:
            draft.write_text("half")
            assert (tmp_path / "out").read_text() == "good"
            raise failure

    write_text(tmp_path / "out", "good")
    with pytest.raises(raised):
        write()
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("out", "good")]


def test_a_new_folder_appears_at_once_and_an_old_one_keeps_its_other_files(tmp_path):
    folder = tmp_path / "deep" / "out"
    for files in ({"a": "1", "b": "1"}, {"a": "2"}):
        with atomic_write(folder, folder=True) as draft:
            for name, text in files.items():
                (draft / name).write_text(text)
            assert folder.exists() == (len(files) == 1)
    assert {file.name: file.read_text() for file in folder.iterdir()} == {"a": "2", "b": "1"}


def test_a_folders_files_get_the_usual_permissions_or_those_of_the_files_they_replace(tmp_path):
    def write_and_get_modes():
        with atomic_write(tmp_path / "model", folder=True) as draft:
            (draft / "config.json").touch()
            (draft / "weights").touch(0o600)
        return [(tmp_path / "model" / name).stat().st_mode & 0o777 for name in ("config.json", "weights")]

    (tmp_path / "usual").touch()
    usual = (tmp_path / "usual").stat().st_mode & 0o777
    assert write_and_get_modes() == [usual, usual]
    (tmp_path / "model" / "weights").chmod(0o640)
    assert write_and_get_modes() == [usual, 0o640]


def test_links_and_permissions_are_kept(tmp_path):
    write_text(tmp_path / "real", "old")
    (tmp_path / "real").chmod(0o640)
    (tmp_path / "link").symlink_to("real")
    write_text(tmp_path / "link", "new")
    assert (tmp_path / "real").read_text() == "new"
    assert (tmp_path / "real").stat().st_mode & 0o777 == 0o640


@pytest.mark.parametrize(
    ("name", "message"), [("link", "both an input"), (".", "not a regular file"), ("in/out", "Cannot write")]
)
def test_bad_paths_are_refused_before_the_work(name, message, tmp_path):
    write_text(tmp_path / "in", "text")
    (tmp_path / "link").symlink_to("in")
    with pytest.raises(ElmoError, match=message), atomic_write(tmp_path / name, inputs=[tmp_path / "in"]):
        pytest.fail("the work started")
