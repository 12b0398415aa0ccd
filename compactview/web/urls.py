from django.urls import path, register_converter
from django.urls.converters import StringConverter

from compactview.web.api.routes import api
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
    lineage,
    live,
    messages,
    overview,
    pins,
    prices,
)


class IdConverter(StringConverter):
    regex = "[a-z2-7]{12}"


register_converter(IdConverter, "id")

urlpatterns = [
    path("", live.page(overview.overview, live.overview), name="overview"),
    path("conversations/", live.page(conversations.conversations, live.projects), name="conversations"),
    path("conversations/<id:id>/", live.page(conversation.conversation, live.conversation), name="conversation"),
    path("conversations/<id:id>/chart/", conversation.chart, name="conversation-chart"),
    path("conversations/<id:id>/delete/", conversation.delete, name="delete-conversation"),
    path("calls/<id:id>/", calls.call, name="call"),
    path("calls/<id:id>/request/", calls.parameters, name="call-parameters"),
    path("messages/<id:call>/<int:index>/", messages.message, name="message"),
    path("messages/<id:call>/<int:index>/json/", messages.raw, name="message-json"),
    path("messages/<id:call>/<int:index>/items/<int:item>/", messages.item, name="item"),
    path("compactions/", live.page(compactions.compactions, live.projects), name="compactions"),
    path("compactions/chart/", compactions.chart, name="outcomes-chart"),
    path("compactions/<id:id>/", live.page(compaction.compaction, live.compaction), name="compaction"),
    path("compactions/<id:id>/lines/", compaction.more_lines, name="compaction-lines"),
    path("compactions/<id:id>/lineage/", lineage.lineage, name="lineage"),
    path("pins/", pins.pins, name="pins"),
    path("pins/<int:id>/delete/", pins.unpin, name="unpin"),
    path("findings/", live.page(findings.findings, live.projects), name="findings"),
    path("findings/<slug:code>/", live.page(findings.rule, live.projects), name="rule"),
    path("costs/", live.page(costs.costs, live.projects), name="costs"),
    path("costs/chart/", costs.chart, name="spend-chart"),
    path("costs/prices/", prices.prices, name="prices"),
    path("costs/prices/<int:id>/delete/", prices.remove_price, name="remove-price"),
    path("costs/prices/discount/", prices.discount, name="discount"),
    path("imports/", live.page(imports.imports, live.imports), name="imports"),
    path("imports/upload/", imports.upload, name="upload"),
    path("imports/samples/", imports.samples, name="samples"),
    path("imports/<int:id>/", imports.problems, name="import-problems"),
    path("projects/<int:id>/delete/", imports.delete_project, name="delete-project"),
    path("api/v1/", api.urls),
]

handler400 = errors.bad_request
