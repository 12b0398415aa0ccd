"""How people phrase standing rules in German."""

from compactview.analysis.text.patterns import Either, Phrasing

# An order opens with its verb, so anything that is no such word and has no subject after it is taken for one.
_VERB = (
    r"(?!(?:ich|du|er|sie|es|wir|ihr|man|der|die|das|den|dem|ein\w*|mein\w*|unser\w*|dies\w*|da|hier|dort|ist|sind"
    r"|war\w?n?"
    r"|hat|hab\w*|wird|kein\w*|noch|leider|nein|warum|wie|was|wo|wenn|als|bei\w?|i[mn]|a[mn]|auf|nach|seit|mit|alle\w?"
    r"|danke|nur|schon|weiß|verstehe|sehe|finde|glaube|kann\w*|irgend\w+|\w+ungen|\w*[^\Wlrfh]t|geht|steht|sieht"
    r"|läuft)\b)[a-zäöüß]+"
    r"(?! (?:ich|er|es|wir|man|ist|sind|war|hat|wird|werden|mal)\b)"
)
_ORDER = rf"(?:dann |bitte )*{_VERB}"

PHRASING = Phrasing(
    lead_in=Either(
        "bitte|und|aber|also|auch|außerdem|übrigens|ach|ja|ok|okay|wichtig|achtung|hinweis|noch (?:et)?was|ansonsten"
        "|denk(?:e)? dara?n|merk(?:e)? dir|(?:kannst|könntest|würdest) du"
    ),
    lasting=Either(
        "ab (?:sofort|jetzt|heute)|von (?:nun|jetzt) an|(?:zu)?künftig|in zukunft|bis auf weiteres"
        "|unter keinen umständen"
        "|auf (?:gar )?keinen fall|keinesfalls|ausnahmslos|ohne ausnahme|für den rest de[rs]|^(?:grund)?regel(?=:)"
        "|(?:für|während) d\\w+ (?:ganzen?|gesamten?) (?:sitzung|unterhaltung|gespräch\\w*)|bei uns gilt|es gilt"
    ),
    opening=Either(
        r"(?:nie|niemals|immer|stets|nur|nicht|nichts|kein\w*) (?!wieder|noch|wenn ich)(?:\S+ ){0,7}[a-zäöüß]+[elr]n"
        r"(?=[.!,]|$)",
        rf"{_VERB}(?: sie)? (?:\S+ ){{0,7}}?(?:nie|niemals|immer(?! noch| wieder)|stets|grundsätzlich|generell"
        r"|ausschließlich|nicht|nichts|kein\w*|höchstens|maximal)",
        r"(?:verwende|benutze?|nutze?|nimm|antworte|schreibe?|arbeite|committe|pushe?|deploye?|ändere|lies|teste)\w*"
        r"(?: sie)? (?:\S+ ){0,4}(?:nur|statt|anstatt)",
        r"(?:vermeide|verzichte|unterlass|bevorzug|beschränk|duz|siez)\w*|finger weg|hände weg|hör auf|nenn\w* mich",
        r"sprich mich|fass\w* dich",
        r"(?:antworte|sprich|rede)\w*(?: sie)?(?: mir| mit mir)? (?:bitte )?(?:auf|in|kurz|knapp)",
        r"lass\w* .{2,50} (?:in ruhe|unverändert|unangetastet)",
        r"halte?\w* (?:dich an|sie sich an|.{2,40} (?:kurz|knapp|klein|unter|geheim|aktuell))",
        r"kein\w* (?:\S+ ){1,4}(?:bitte|ohne|vor|am|mehr in)",
        r"(?:maximal|höchstens) \w+|(?:es ist|mir ist) (?:\w+ )?wichtig, dass",
        r"(?:schreibe?|gib|formatiere) \w+(?:e|en|s) (?:auf|in|im|als|mit)",
        r"(?:verwende|benutze?|nutze?) (?!d(?:en|ie|as|ies\w*)\b)\w+|(?:achte|sorge?) (?:\w+ )?(?:darauf|dafür)",
        r"(?:immer wenn|jedes mal,? wenn|wenn|bevor|nachdem|falls|sobald|wann immer) "
        rf"(?:du|sie|ein\w*|etwas|jemand)\b[^,]*, {_ORDER}",
        rf"{_VERB} .{{0,60}}\b(?:bevor (?:du|sie)|(?:vor|nach|bei|in|zu) jede[mr]|jedes mal|vorher (?:nach|um))"
        r"|frag\w* (?:sie )?mich (?:vorher|zuerst|erst)",
        r"(?:vor|nach|bei) jede[mr] .*[elr]n(?=[.!]|$)|im zweifel\w*",
        r"ich (?:bevorzuge|(?:möchte|will|mag|esse) (?:\S+ ){0,3}(?:kein\w*|nie|niemals|immer|nur)"
        r"|(?:möchte|will) nicht, dass|bin (?:allergisch|vegan\w*|vegetari\w+))",
        r"wir (?!haben|hatten|sind|waren|wissen|sehen|kommen|finden|können|bekommen)\w+n (?:\S+ ){0,4}"
        r"(?:nie|niemals|immer|nur|grundsätzlich|ausschließlich|kein\w*|nicht)",
        r"(?:jede[rs]?|alle) .{2,60}\b(?:braucht|brauchen|benötig\w+|soll\w*|gehör\w+)|du sollst",
        r"bei uns (?:wird|werden)",
    ),
    within=Either(
        r"(?:darf|darfst|dürfen|soll|sollst|sollen|sollte\w*) .{0,60}\b"
        r"(?:nicht|nie|niemals|kein\w*|nur|immer|höchstens|maximal)",
        r"(?:muss|musst|müssen) .{0,60}\b(?:immer|stets|bleiben|werden|enthalten|haben)",
        r"(?:alle|jede[rs]?) .{0,50}(?:muss|müssen)",
        r"bitte (?:\S+ ){0,3}(?:nicht|nie|niemals|immer|kein\w*|nur|vorher)|mit mir (?:absprechen|abstimmen)",
        r"tabu|verboten|untersagt|nicht (?:erlaubt|gestattet|zulässig)|pflicht|verpflichtend",
        r"(?:ist|sind|bleibt|bleiben) vertraulich",
        r"(?:ohne|nur mit|nur nach|braucht|brauchen) (?:\w+ ){0,2}"
        r"(?:freigabe|zustimmung|erlaubnis|rückfrage|rücksprache|genehmigung|bestätigung)",
        r"(?:wird|werden) (?:\S+ ){0,3}(?:nie|niemals|grundsätzlich|ausschließlich|stets)|budget (?:ist|beträgt|liegt)",
    ),
    passing=Either(
        "keine? (?:sorgen?|problem|ahnung|eile|stress|angst|gedanken|ursache)|macht nichts"
        "|nicht (?:so )?(?:schlimm|wichtig|nötig|ganz|sicher)"
        "|noch (?:nie|nicht|kein\\w*)|immer noch|diesmal|dieses mal|vergiss nicht|kümmere? dich nicht|gerade|gestern"
        "|leider"
        "|wenn (?:du|sie) (?:\\w+ )?(?:fertig|zeit|kannst|willst|magst|so ?weit)"
        "|bevor du (?:anfängst|weitermachst|loslegst)"
        "|nicht wahr|muss noch|funktioniert|funktionieren|klappt|(?:sagt|meldet|fehler|meldung):"
    ),
    polite=Either(r"(?:kannst|könntest|würdest) du .{0,30}\b(?:immer|nie|aufhören|künftig|ab jetzt)"),
    permission=Either(
        "vergiss(?! nicht| nie)|ignorier\\w*|nicht mehr|aufgehoben|hinfällig"
        "|(?:darfst|kannst|dürfen) (?:du )?(?:jetzt|nun|ruhig|doch|wieder|ab)"
        "|(?:jetzt|nun|wieder|doch) (?:erlaubt|in ordnung|ok|okay)|nehme .{0,30}zurück"
    ),
    change=Either("stattdessen|anders überlegt|doch lieber|planänderung"),
)
