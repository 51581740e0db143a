"""Changing and deleting characters and lorebooks over REST."""

from support.rest import client_of


def test_characters_and_lorebooks_are_changed_whole_and_deleted(keeper, group):
    with client_of(keeper) as api:
        taken = {"name": "Kaito", "card": {"name": "Mira", "description": "New."}}
        assert api.refusal("PATCH /characters/Mira", taken).startswith("422")
        assert api("GET /characters/Mira")["card"] is None
        assert api("PATCH /characters/Asha", {"description": "A pilot."})["description"] == "A pilot."
        assert api("GET /characters/Mira/uses") == {"chats": {group.id: group.title}, "facts": []}
        api("DELETE /characters/Mira")
        assert api.each("name", "/characters") == ["Asha", "Kaito"]
        assert api.refusal("DELETE /characters/Mira").startswith("404")

        book = api("POST /lorebooks", {"lorebook": {"name": "Coast"}})["id"]
        group.lorebooks.add(book)
        api(f"PUT /lorebooks/{book}", {"lorebook": {"name": "Hills", "entries": [{"content": "Sheep."}]}})
        assert group.lorebooks.all()[book].entries[0].content == "Sheep."
        assert api(f"GET /lorebooks/{book}/uses") == {group.id: group.title}
        api(f"DELETE /lorebooks/{book}")
        assert api.each("id", "/lorebooks") == []
