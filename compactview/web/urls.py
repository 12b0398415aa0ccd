from django.urls import path, register_converter
from django.urls.converters import StringConverter

from compactview.web.views import (
    calls,
    compaction,
    compactions,
    conversation,
    conversations,
    costs,
    errors,
    findings,
    imports,
    messages,
    overview,
)


class IdConverter(StringConverter):
    regex = "[a-z2-7]{12}"


register_converter(IdConverter, "id")

urlpatterns = [
    path("", overview.overview, name="overview"),
    path("conversations/", conversations.conversations, name="conversations"),
    path("conversations/<id:id>/", conversation.conversation, name="conversation"),
    path("conversations/<id:id>/chart/", conversation.chart, name="conversation-chart"),
    path("conversations/<id:id>/delete/", conversation.delete, name="delete-conversation"),
    path("calls/<id:id>/", calls.call, name="call"),
    path("calls/<id:id>/request/", calls.parameters, name="call-parameters"),
    path("messages/<id:call>/<int:index>/", messages.message, name="message"),
    path("messages/<id:call>/<int:index>/json/", messages.raw, name="message-json"),
    path("messages/<id:call>/<int:index>/items/<int:item>/", messages.item, name="item"),
    path("compactions/", compactions.compactions, name="compactions"),
    path("compactions/chart/", compactions.chart, name="outcomes-chart"),
    path("compactions/<id:id>/", compaction.compaction, name="compaction"),
    path("compactions/<id:id>/lines/", compaction.more_lines, name="compaction-lines"),
    path("findings/", findings.findings, name="findings"),
    path("findings/<slug:code>/", findings.rule, name="rule"),
    path("costs/", costs.costs, name="costs"),
    path("costs/chart/", costs.chart, name="spend-chart"),
    path("imports/", imports.imports, name="imports"),
    path("imports/upload/", imports.upload, name="upload"),
    path("imports/samples/", imports.samples, name="samples"),
    path("imports/<int:id>/", imports.problems, name="import-problems"),
    path("projects/<int:id>/delete/", imports.delete_project, name="delete-project"),
]

handler400 = errors.bad_request
