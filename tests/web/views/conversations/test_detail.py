from compactview.store.models import Compaction, Conversation


def test_the_id_of_any_call_redirects_to_the_conversation(client, attempt):
    response = client.get(f"/conversations/{attempt.call_id}/?page=2")
    assert response.url == f"{attempt.conversation.get_absolute_url()}?page=2"


def test_deleting_asks_first(client, attempt):
    address = f"{attempt.conversation.get_absolute_url()}delete/"
    client.get(address)
    assert Conversation.objects.exists()
    client.post(address)
    assert not Conversation.objects.exists()


def test_context_edits_are_told_from_summaries_in_the_count_and_the_outline(client, sample_project):
    conversation = Compaction.objects.filter(kind="context-edit").earliest("started_at").conversation
    edits = conversation.compaction_set.count() - conversation.compaction_count
    page = client.get(conversation.get_absolute_url()).text
    assert f"<dd>{conversation.compaction_count} <small>and {edits} context edit" in page
    assert page.count(" · context edit</a>") == edits
