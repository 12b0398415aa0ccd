from compactview.sources.files.paths import inputs


def test_a_folder_gives_its_visible_files_in_order(tmp_path):
    for name in ("b.jsonl", "a.har", ".hidden", ".git/config", "sub/c.yaml"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    found = [(each.path.name, each.named) for each in inputs([tmp_path, tmp_path / ".hidden"])]
    assert found == [("a.har", False), ("b.jsonl", False), ("c.yaml", False), (".hidden", True)]
