"""Every page's address. `access/policy.py` says who may ask for it."""

from django.urls import path, register_converter
from django.urls.converters import StringConverter

from compactview.web import live
from compactview.web.api.routes import api
from compactview.web.views import errors, health, imports, overview, purging
from compactview.web.views.compactions import detail as compaction
from compactview.web.views.compactions import lineage
from compactview.web.views.compactions import listing as compactions
from compactview.web.views.conversations import calls, incident, messages
from compactview.web.views.conversations import detail as conversation
from compactview.web.views.conversations import listing as conversations
from compactview.web.views.costs import actions, ledger, payoffs, prices, what_if
from compactview.web.views.findings import listing as findings
from compactview.web.views.findings import triage
from compactview.web.views.repair import instructions, resume, trials
from compactview.web.views.search import pins, results
from compactview.web.views.team import accounts, alerts, audit, merging, projects, signing_in, tokens


class IdConverter(StringConverter):
    regex = "[a-z2-7]{12}"


class ConversationConverter(StringConverter):
    """The id of a call, or that of a session in its client."""

    regex = "[A-Za-z0-9][A-Za-z0-9_:.-]{0,199}"


register_converter(IdConverter, "id")
register_converter(ConversationConverter, "conversation")

urlpatterns = [
    path("", live.page(overview.overview, live.overview), name="overview"),
    path("conversations/", live.page(conversations.conversations, live.projects), name="conversations"),
    path(
        "conversations/<conversation:id>/", live.page(conversation.conversation, live.conversation), name="conversation"
    ),
    path("conversations/<conversation:id>/chart/", conversation.chart, name="conversation-chart"),
    path("conversations/<conversation:id>/resume/", resume.resume, name="resume"),
    path("conversations/<conversation:id>/resume/request/", resume.download, name="resume-download"),
    path("conversations/<conversation:id>/delete/", conversation.delete, name="delete-conversation"),
    path("conversations/<conversation:id>/incident/", incident.html, name="incident"),
    path("conversations/<conversation:id>/incident.md", incident.markdown, name="incident-markdown"),
    path("calls/<id:id>/", calls.call, name="call"),
    path("calls/<id:id>/request/", calls.parameters, name="call-parameters"),
    path("messages/<id:call>/<int:index>/", messages.message, name="message"),
    path("messages/<id:call>/<int:index>/purge/", purging.purge_message, name="purge-message"),
    path("messages/<id:call>/<int:index>/json/", messages.raw, name="message-json"),
    path("messages/<id:call>/<int:index>/items/<int:item>/", messages.item, name="item"),
    path("compactions/", live.page(compactions.compactions, live.projects), name="compactions"),
    path("compactions/chart/", compactions.chart, name="outcomes-chart"),
    path("compactions/<id:id>/", live.page(compaction.compaction, live.compaction), name="compaction"),
    path("compactions/<id:id>/lines/", compaction.more_lines, name="compaction-lines"),
    path("compactions/<id:id>/payoff/", payoffs.chart, name="payoff-chart"),
    path("compactions/<id:id>/untraced/", compaction.untraced, name="untraced"),
    path("compactions/<id:id>/lineage/", lineage.lineage, name="lineage"),
    path("compactions/<id:id>/instructions/", instructions.for_compaction, name="instructions"),
    path("compactions/<id:id>/corrected-request/", instructions.corrected_request, name="corrected-request"),
    path("compactions/<id:id>/trials/", trials.try_again, name="try-again"),
    path("compactions/<id:id>/trials/models/", trials.models, name="trial-models"),
    path("compactions/<id:id>/trials/<id:trial>/", trials.trial, name="trial"),
    path("compactions/<id:id>/trials/<id:trial>/progress/", trials.progress, name="trial-progress"),
    path("search/", results.search, name="search"),
    path("pins/", live.page(pins.pins, live.projects), name="pins"),
    path("pins/<int:id>/delete/", pins.unpin, name="unpin"),
    path("findings/", live.page(findings.findings, live.projects), name="findings"),
    path("findings/instructions/", instructions.for_project, name="project-instructions"),
    path("findings/mark/", triage.mark, name="mark"),
    path("findings/<slug:code>/mute/", triage.mute, name="mute"),
    path("findings/<slug:code>/", live.page(findings.rule, live.projects), name="rule"),
    path("costs/", live.page(ledger.costs, live.projects), name="costs"),
    path("costs/chart/", ledger.chart, name="spend-chart"),
    path("costs/csv/", ledger.export, {"format": "csv"}, name="costs-csv"),
    path("costs/json/", ledger.export, {"format": "json"}, name="costs-json"),
    path("costs/review/", ledger.review, name="cost-review"),
    path("costs/payoffs/", live.page(payoffs.payoffs, live.projects), name="payoffs"),
    path("costs/actions/", actions.listing, name="cost-actions"),
    path("costs/what-if/", what_if.page, name="what-if"),
    path("costs/what-if/chart/", what_if.chart, name="what-if-chart"),
    path("costs/trials/", trials.costs, name="trial-costs"),
    path("costs/prices/", prices.prices, name="prices"),
    path("costs/prices/<int:id>/delete/", prices.remove_price, name="remove-price"),
    path("costs/prices/discount/", prices.discount, name="discount"),
    path("imports/", live.page(imports.imports, live.imports), name="imports"),
    path("imports/upload/", imports.upload, name="upload"),
    path("imports/samples/", imports.samples, name="samples"),
    path("imports/samples/remove/", imports.remove_samples, name="remove-samples"),
    path("imports/<int:id>/", imports.problems, name="import-problems"),
    path("projects/", projects.projects, name="projects"),
    path("projects/<int:id>/", projects.project, name="project"),
    path("projects/<int:id>/members/", projects.set_member, name="set-member"),
    path("projects/<int:id>/members/<int:account>/delete/", projects.remove_member, name="remove-member"),
    path("projects/<int:id>/retention/", purging.set_retention, name="retention"),
    path("projects/<int:id>/erase/", purging.erase_text, name="erase-text"),
    path("projects/<int:id>/merge/", merging.merge, name="merge-project"),
    path("projects/<int:id>/delete/", projects.delete, name="delete-project"),
    path("audit/", audit.audit_log, name="audit-log"),
    path("accounts/", accounts.accounts, name="accounts"),
    path("accounts/<int:id>/", accounts.account, name="account"),
    path("accounts/<int:id>/standing/", accounts.set_status, name="account-standing"),
    path("accounts/<int:id>/delete/", accounts.delete, name="delete-account"),
    path("tokens/", tokens.tokens, name="tokens"),
    path("tokens/<int:id>/revoke/", tokens.revoke, name="revoke-token"),
    path("alerts/", alerts.alerts, name="alerts"),
    path("alerts/<int:id>/test/", alerts.test, name="test-webhook"),
    path("alerts/<int:id>/delete/", alerts.delete, name="delete-webhook"),
    path("login/", signing_in.login, name="login"),
    path("logout/", signing_in.logout, name="logout"),
    path("password/", signing_in.PasswordChange.as_view(), name="password"),
    path("health/", health.health, name="health"),
    path("api/v1/", api.urls),
]

handler400 = errors.bad_request
handler404 = errors.not_found
handler500 = errors.server_error
