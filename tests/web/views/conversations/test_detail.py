from compactview.store.models import Conversation


def test_the_id_of_any_call_redirects_to_the_conversation(client, attempt):
    response = client.get(f"/conversations/{attempt.call_id}/?page=2")
    assert response.url == f"{attempt.conversation.get_absolute_url()}?page=2"


def test_deleting_asks_first(client, attempt):
    address = f"{attempt.conversation.get_absolute_url()}delete/"
    client.get(address)
    assert Conversation.objects.exists()
    client.post(address)
    assert not Conversation.objects.exists()
