import queue
import shutil
from contextlib import contextmanager

from compactview.jobs.watching import Watcher


class Contents:
    """Stands in for the importer, and passes on what each file holds."""

    def __init__(self):
        self.read = queue.Queue()

    def follow(self, source):
        text = source.path.read_text()
        self.read.put(text)
        if text == "fault":
            raise RuntimeError(text)

    def until(self, wanted):
        return list(iter(lambda: self.read.get(timeout=20), wanted))


@contextmanager
def watched(path):
    contents = Contents()
    watcher = Watcher([path], contents, lambda readings: None)
    watcher.start()
    try:
        yield contents
    finally:
        watcher.stop()
    assert not watcher.is_alive()


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(".draft")
    draft.write_text(text)
    draft.replace(path)


def test_new_subfolders_are_followed_even_after_the_folder_was_removed(tmp_path):
    folder = tmp_path / "logs"
    write(folder / "a", "first")
    with watched(folder) as contents:
        assert contents.until("first") == []
        write(folder / "new" / "deep" / "b", "second")
        assert contents.until("second") == []
        shutil.rmtree(folder)
        write(folder / "c", "third")
        assert contents.until("third") == []
        write(folder / "d", "fourth")
        assert contents.until("fourth") == []


def test_a_named_file_is_followed_when_replaced_and_its_siblings_are_not_read(tmp_path):
    write(tmp_path / "a", "first")
    with watched(tmp_path / "a") as contents:
        assert contents.until("first") == []
        write(tmp_path / "b", "private")
        write(tmp_path / "a", "second")
        assert contents.until("second") == []


def test_a_fault_is_logged_and_the_file_tried_again(tmp_path, caplog):
    write(tmp_path / "a", "fault")
    write(tmp_path / "b", "fine")
    with watched(tmp_path) as contents:
        assert contents.until("fine") == ["fault"]
        assert contents.until("fault") == []
    assert "will be tried again" in caplog.text
