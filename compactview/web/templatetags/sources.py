"""The list of sources, as the welcome page and Imports show it."""

from typing import Any

from django import template

from compactview.sources import formats
from compactview.web.display.markup import markdown

register = template.Library()


@register.inclusion_tag("imports/partials/sources.html", takes_context=True)
def source_guides(context: template.RequestContext, *, expanded: bool = False) -> dict[str, Any]:
    server = context.request.build_absolute_uri("/").removesuffix("/")
    # Where people sign in, the files are on their own machines and the store is not.
    is_remote = bool(context["viewer"].account)
    guides = [
        {
            "name": guide.name,
            "where": markdown(guide.where),
            "setup": guide.setup_for(server),
            "command": f"{guide.command} --to {server}" if is_remote else guide.command,
            "tells": markdown(guide.tells),
            "lacks": markdown(guide.lacks),
        }
        for guide in formats.guides()
    ]
    return {"guides": guides, "is_remote": is_remote, "expanded": expanded}
