import pytest

from compactview.sources.folders import repository_of, user_of


@pytest.mark.parametrize(
    "folder",
    [
        "/home/dev/shop",
        "/home/dev/shop/",
        "/home/dev/shop/.worktrees/1",
        "/home/dev/shop/.worktrees/dev/fix-tax/server",
        "/home/dev/shop/worktrees/fix-tax",
        "/home/dev/shop/.trees/fix-tax",
        "/home/dev/shop/.conductor/oslo",
        "/home/dev/shop/.claude/worktrees/calm-otter/.claude/worktrees/agent-1",
        "/home/dev/shop.git/worktrees/main",
        "/home/dev/code/shop.worktrees/fix-tax",
        "/home/dev/code/shop-worktrees/fix-tax",
        "/home/dev/code/shop__worktrees/fix-tax",
        "/home/dev/code/worktrees/shop/fix-tax",
        "/home/dev/git-worktrees/shop/fix-tax",
        "/home/dev/.worktrees/shop/fix-tax",
        "/Users/dev/conductor/workspaces/shop/oslo",
        "/Users/dev/.cursor/worktrees/shop/abc",
        "/Users/dev/.claude-worktrees/shop/calm-otter",
        "/Users/dev/.config/tool/worktrees/shop/fix-tax",
        "/Users/dev/.codex/worktrees/9f3a/shop",
        "/var/tmp/vibe-kanban/worktrees/9f3a-fix/shop",
        "/shop/.claude/worktrees/calm-otter",
        r"D:\shop\.claude\worktrees\calm-otter\src",
        r"C:\Users\dev\.cursor\worktrees\shop\abc",
        r"D:\worktrees\shop\fix-tax",
        "/workspaces/shop",
        "/home/dev/worktrees/shop",
    ],
)
def test_a_worktree_belongs_to_its_repository(folder):
    assert repository_of(folder) == "shop"


@pytest.mark.parametrize("name", ["worktrees", "git-worktree", "worktree-tools"])
def test_a_repository_may_be_about_worktrees(name):
    assert repository_of(f"/home/dev/code/{name}") == name


@pytest.mark.parametrize(
    ("path", "user"),
    [
        ("/home/dev/shop", "dev"),
        ("/Users/dev", "dev"),
        (r"c:\users\dev one\shop", "dev one"),
        ("/mnt/c/Users/dev/shop", "dev"),
        (r"\\wsl.localhost\Ubuntu\home\dev\shop", "dev"),
        ("/root/shop", "root"),
        ("/rooted/shop", ""),
        ("/Users/Shared/shop", ""),
        ("/srv/shop/users/admin", ""),
        (r"D:\shop", ""),
    ],
)
def test_the_home_folder_names_the_user(path, user):
    assert user_of(path) == user
