"""How people phrase standing rules in English."""

from compactview.analysis.text.patterns import Either, Phrasing

_DEFINITE = r"(?:the|this|that|these|those|it|them|a|an|some|my|our|me|us|up|out|down|two|three|\d+)\b"
# Verbs that say how things are to be done, and so make a rule of a general object.
_MANNER = (
    "(?:use|write|format|put|place|name|store|save|log|indent|prefix|wrap|sign|label|quote|round|cite|spell|express"
    "|report|give|mark|tag|include|end|start|begin|finish|close|open|show|display|present|state|send|route|keep|add"
    "|run|pin|sort|return|mask|redact|escalate|document|explain|provide|attach|mention|list|convert|record|follow|cc"
    "|copy|append|number|schedule|book|base|target|squash|test|validate|verify|check|double-check|commit|make|do|flag"
    "|capitali[sz]e|anonymi[sz]e|encrypt|back|leave|omit|skip|exclude|ignore|translate|link|define|handle|forward)"
)
_ACTION = (
    rf"(?:{_MANNER}|ask|tell|let|say|stop|wait|pause|confirm|get|notify|warn|ping|update|create|push|merge|deploy|edit"
    "|change|modify|touch|delete|remove|read|work|answer|reply|respond|talk|speak|look|search|call|contact|share|offer"
    "|think"
    "|suggest|recommend|install|access|query|go|pick|choose|prefer|be|assume|treat|retry|revert|roll|bump|rebase|set"
    "|refer|hand|pass|note|take|try|default|bring|point|summari[sz]e|apologi[sz]e|re\\w{3,}|never|always|don't|only)"
)
# A main clause that gives an order, and does not report what happens.
_THEN = (
    r"(?:then |please |just |first )*(?:you (?:must|should|need|have to|are to)|i (?:want|need|expect)|"
    r"(?!(?:i|you|we|they|he|she|it|there|the|an?|this|that|my|our|nothing|everything|some\w*|all|no|and|but|which"
    r"|what|why|how|\w+ed|\w+[^s\W]s)\b)[a-z'-]+)"
)
_OUTPUT = (
    "(?:repl(?:y|ies)|answers?|responses?|messages?|outputs?|commits?|prs?|pull requests?|e-?mails?|summar(?:y|ies)"
    "|explanations?|suggestions?|recommendations?|changes?|edits?|steps?|turns?|claims?|deploy(?:ment)?s?|releases?)"
)
_PLURAL = r"(?!(?:this|his|its|as|was|is|does|perhaps|sometimes|thanks|yes)\b)[\w-]+[^\Wsu]s"
_GENERAL = rf"(?:all|every\w*|each|any\w*|no|nothing|nobody|only|new|your|(?!{_DEFINITE})(?:[\w-]+ ){{0,2}}{_PLURAL})\b"
_CONSENT = r"(?:approval|permission|consent|sign-?off|go-ahead|confirmation|ok|okay|say-so|review|authori[sz]ation)"
_STATE = (
    "(?:have|know|think|see|understand|get|need|remember|recall|care|mind|believe|seem|even|really|quite|feel|hear"
    "|agree|follow|recogni[sz]e|notice|had|got|saw|knew|said|told|did|was|were|ran|made|thought|found|heard|\\w+[^e]ed)"
)

PHRASING = Phrasing(
    lead_in=Either(
        "please|pls|kindly|also|and|but|so|oh|ok|okay|yes|now|just|again|actually|btw|by the way|however|plus|finally"
        "|lastly|first|second|(?:note|remember(?! to))(?: that)?|fyi|important|keep in mind(?: that)?"
        "|promise(?: me)?(?: that)?|one more thing|of course|oh and|let's|do(?= always)|try to|be sure to"
        "|make sure (?:to|(?:that )?you)"
        "|i (?:want|need|expect|would like) you to|i'd like you to|(?:can|could|would|will) you"
    ),
    lasting=Either(
        "from (?:now|here|this point|today) on(?:wards?)?|from here on out|(?:going|moving) forwards?|henceforth"
        "|in (?:the )?future(?=,|$| please| always| do| use)"
        "|until (?:further notice|i (?:say|tell|give|approve|confirm))"
        "|(?:for the (?:rest|remainder|duration) of|throughout|for) (?:this|the|our) (?:whole |entire )?"
        "(?:session|conversation|chat)|for the (?:rest|remainder|duration) of (?:this|the|our)|at all times"
        "|(?:under|in) (?:no|any) circumstances?|on no account|under no conditions?"
        "|at no (?:point|time) (?:should|may|are|can)"
        "|no matter what(?= happens|,|$)|whatever you do|no exceptions|without exception|as a (?:general )?rule"
        "|(?:ground|house|hard|golden|standing|strict|one|my|our|team) (?:rule|constraint)s?(?= is| are| here| for|:)"
        "|^(?:rule|constraint|policy|convention)s?(?: \\d)?(?=:)"
        "|(?:policy|convention) (?:here )?(?:is|says|requires|forbids)"
        "|unless i (?:\\w+ly )?(?:say|ask|tell|approve|request)|(?:all|any|every) future"
    ),
    opening=Either(
        # Prohibitions.
        r"(?:never|always)(?: ever)?,? (?!(?:the|an?|nice|good|great|happy|been|seen|heard|had|got|\w+[^e]ed"
        r"|\w+[^\Ws]s)\b)\w+",
        r"(?:don't|dont|do not|you won't),? (?!you\b)\w+|avoid(?! is)|refrain|resist|steer clear",
        r"(?:try|be careful|take care|be sure|make sure|remember) (?:not|never) to"
        r"|(?:not|never) to \w+|i(?:'d| would) (?:appreciate|like|love) it if you (?:didn't|did not|never|always|only)",
        r"stay (?:away|out|off|with\w*|in\w*|under|below|on)",
        r"(?:stop|quit) (?!running\b)\w{2,}ing|no more|hands off|hold off|keep (?:out of|away|off)|not a word",
        r"no (?!(?:one|such|it|i|that|the|this|we|you|not)\b)(?:[\w'/-]+ ){0,5}?"
        r"(?:please|allowed|ever|without|unless|until|before|after|in (?:your|any|the code)|on \w+days?|anywhere)",
        r"no (?:\w+ing (?:to|on|in|of)|(?:new|direct|external|third-party|breaking|force|raw|inline|global) \w+)"
        r"(?!.* (?:found|yet))",
        r"no (?:plain|emojis?|markdown|jargon|bullet|preamble|comments|exclamation|em.dash|spoiler|swearing|filler"
        r"|small talk)\w*",
        r"leave .{2,60} (?:alone|untouched|unchanged|intact|as (?:it is|they are|is)|to me|out of)",
        # Limits.
        rf"only (?:ever )?{_ACTION}(?! me the)|{_ACTION} only (?!the (?:last|first))\w+|stick (?:to|with)"
        r"|(?:limit|restrict|confine) your\w*",
        r"(?:limit|cap|restrict) (?!the query).{2,40} (?:to|at)|(?:spend|use) (?:no more|at most|less)|at most",
        r"no (?:longer|more) than|max(?:imum)?(?: of)? \d+",
        r"keep (?!going|working|trying|looking|at it|up\b|\w+ing\b).{0,50}\b(?:under|below|within|short|brief|concise"
        r"|simple|small|formal|casual|professional|friendly|private|confidential|secret|out of|to (?:a|one|\w+ \w+s)"
        r"|in sync"
        r"|compatib\w+|stable|intact|unchanged|minimal|green|passing|free|separate|up to date|in (?:english|german)|at"
        r"|off)",
        r"(?:[\w.+-]+ ){1,4}only(?=[.!,]|$)",
        # Manner.
        r"(?:reply|respond|answer|speak|talk|communicate|write|explain things)(?: back)?(?: to me)? (?:only |always )?"
        r"(?:in|using|like|as if|\w+ly)",
        r"(?:reply|respond|answer) with (?!exactly|the\b)\w+|(?:address|call) me (?!back|at|when|on|if|later)\w+",
        r"refer to .{2,30} as",
        r"be (?:more |very |extra )?(?:concise|brief|terse|polite|formal|direct|blunt|honest|careful (?:not|never)"
        r"|conservative)",
        r"prefer|favou?r|default to|err on|when(?:ever)? possible|treat .{2,60} as",
        r"assume (?:that )?(?:i|all|every|any)|act as|(?:preserve|maintain)(?! is)",
        rf"use (?!{_DEFINITE})(?!.* to \w+ (?:the|this|it|that)\b)\S+",
        r"use .{2,60}(?:, not|, never| rather than| for (?:all|any|every)\w*| when\w*)",
        r"use (?:the|an?) .{0,30}(?:tone|style|voice|format|system|comma|convention|spelling|units)",
        r"(?:follow|obey|respect|adhere to|comply with) .{0,40}"
        r"(?:style|conventions?|guide\w*|standards?|pep ?8|rules|polic\w+|format|limits?)",
        rf"{_MANNER} (?!{_DEFINITE})(?:all |your )?(?:[\w-]+ ){{0,2}}{_PLURAL} (?:in|as|with|without|using|under|at|by"
        r"|through|via|including|from all)(?! th(?:is|at|e current|e (?:two|three)))",
        rf"{_ACTION} .{{0,60}}\b(?:(?:every|each|any|all(?: of)?(?: your)?) (?:single |new )?{_OUTPUT}"
        r"|your (?:replies|answers|responses|messages))",
        rf"{_ACTION} .{{0,60}}\b(?:(?:every|each|any|all) (?:\w+ ){{1,2}}you|(?:any|every)thing you|throughout"
        r"|everywhere|by default|exclusively)",
        r"(?:make sure|ensure|see to it) (?:that )?(?:every|each|all|any|no|nothing|never|not)\w*",
        r"(?:it's|it is) (?:\w+ )?(?:important|essential|critical|crucial|vital|mandatory|imperative) (?:that|to|not)",
        # Conditions.
        rf"(?:whenever|every time|each time|any ?time|when in doubt|if in doubt|if (?:unsure|uncertain))[^,]*, {_THEN}",
        rf"(?:when|before|after|once|if|unless|while|where|should) you[^,]*,(?:[^,]*,)*? {_THEN}",
        r"(?:when|whenever|before|after|if) you(?:'re)? (?:\S+ ){2,8}?"
        r"(?:always|never|make sure|please|ask|use|add|run|tell me|don't)",
        rf"(?:when|before|after|while|prior to) (?:\w+ing|each|every|any\w*|asked)\b[^,]*, {_THEN}",
        r"(?:if|when|in case) (?:an?|any\w*|some(?:one|thing|body)|i (?:ask|say|send|paste|give|write)"
        r"|there(?:'s| is| are)"
        rf"|two|the (?:user|customer|client|caller|tests?|build fails)|{_PLURAL})\b[^,]*, {_THEN}",
        rf"(?:for|in|on|with|at the (?:end|start|top) of) (?:all|any\w*|every\w*|new|each {_OUTPUT})\b[^,]*, {_THEN}",
        rf"for {_PLURAL},? (?:use|prefer|stick|always|only)",
        rf"{_ACTION} .{{0,80}}\b(?:whenever|(?:every|each|any) ?time|before (?:you|any\w*|each|every|\w+ing)"
        r"|after (?:each|every|any)"
        r"|when (?:you|\w+ing)|if you're (?:unsure|not sure))",
        rf"(?:ask|check with|consult|confirm with|get|wait for)\b.{{0,60}}\b(?:before|prior to|me first|my {_CONSENT})",
        # Preferences and customs.
        r"i(?: \w+ly)? (?:prefer|dislike|hate|can't stand|(?:don't|do not) (?:like|eat|drink)|like) "
        rf"(?!{_DEFINITE})\w+",
        r"i (?:never|only|always|don't|do not)(?: ever)? want",
        r"i(?:'d| would) (?:rather|prefer(?: it)?(?: that| if)?) (?:you|we|not)",
        r"i(?: want| need| expect|'d like| would like) "
        r"(?:all|every\w*|each|no|your|to (?:approve|review|be (?:asked|told)))",
        r"it would be \w+ if you (?:always|never|only)|my preference|i (?:can't|cannot) (?:have|afford|accept|eat)",
        r"i(?:'m| am) (?:\w+ly )?(?:allergic|(?:a )?veg(?:an|etarian)|colou?r-?blind|diabetic|\w+ intolerant)",
        rf"we (?:don't|do not|never|always|only)(?: ever)? (?!{_STATE}\b)\w+",
        rf"we (?:use|follow|prefer|require|avoid) (?!{_DEFINITE})\w+",
        r"we (?:can't|cannot) (?:use|change|break|touch|afford|exceed|share|spend|go over)",
        r"(?:here|in (?:this|our) (?:repo\w*|project|team|codebase|company)|on (?:this|our) (?:team|project)"
        r"|at our \w+),? we (?!have)\w+",
        # Duties.
        r"you (?:should|need to|have to) .{2,60}\b(?:before|after|when|whenever) (?:\w+ing|you|each|every|any)",
        r"you(?: are|'re)? (?:must|mustn't|shall|may (?:not|only|never)|can(?: only| never)"
        r"|should(?:n't| not| never| always| only)"
        r"|(?:can't|cannot) (?:use|touch|change|modify|edit|access|delete|push)"
        r"|(?:need|have) to (?:ask|get my|check with)"
        r"|(?:don't|do not) have (?:my )?permission|(?:not |never |only )to|(?:always|only ever) (?:need|have)"
        r"|(?:may|can) .{2,60} but (?:not|never|don't))",
        r"(?:our|the) \w+ (?:is|are) (?:always|never) \w+ed|\w+ \w+ are required (?:for|before|on)",
        rf"(?!all of them|users? (?:needs?|should be able)){_GENERAL}.{{0,60}}?\b"
        r"(?:should(?:n't)?|needs?|requires?|(?:is|are|has|have) to|"
        r"(?:is|are) (?:always|never|only|required)(?! \w+ing)|gets? my|only happen|(?:start|end|begin)s? with"
        r"|go(?:es)? (?:in|into|to|through|under|via)|belongs?|stays?)",
        r"(?:nothing|nobody|no one|no \w+) (?:\w+ ){1,6}(?:without|unless|until)",
        r"only .{2,40} (?:may|can|(?:is|are) allowed)",
    ),
    within=Either(
        r"must(?:n't)?|shall|may (?:not|never|only) (?:be|access|use|contain|call|touch|exceed|leave)"
        r"|should (?:never|always|only)",
        r"(?:has|have|needs?) to (?:stay|remain|go through|be kept)",
        r"off[ -]limits|out of (?:bounds|scope)|no-go|non-negotiable|(?:not|never) to be \w+|not yours to",
        r"(?:it's|it is) (?:not|never) (?:ok|okay|acceptable) to|hands-off",
        r"(?:is|are|'re|stays?|remains?) (?:\w+ly )?"
        r"(?:forbidden|prohibited|banned|mandatory|read-only|confidential|sacred|protected"
        r"|frozen (?:until|for)|not (?:allowed|permitted|an option|acceptable))|(?:isn't|aren't) (?:allowed|permitted)",
        rf"(?:needs?|requires?|without|only with) (?:my|an?|\w+'s|prior|explicit|written) (?:\S+ ){{0,2}}{_CONSENT}",
        r"without (?:asking|checking with|telling|consulting) me|(?:can't|cannot|not) (?:exceed|go (?:over|above))",
        r"(?:my|our|the) (?:\w+ )?(?:budget|spending limit|hard limit) is",
    ),
    passing=Either(
        r"(?:don't|dont|do not) (?:worry|bother|mind|panic|sweat|stress|hesitate|get me wrong|know|think|see"
        r"|understand|care"
        r"|need|have(?! (?:my )?permission)|remember|be (?:sorry|silly|shy)|overthink|rush|stop|do (?:that|it|this)$)"
        r"|^(?:don't|do not) forget(?!.* (?:when|every|each|always))",
        r"never ?mind|no (?:problem|worries|rush|need|idea|luck|thanks|change|difference)|(?:this|one more) time"
        r"|(?:this|that) one"
        r"|just (?:this )?once|yet|right now|for (?:a|the) (?:moment|second)|^(?:\w+ ){2,6}(?:that|this) now",
        r"i guess|for some reason|i think (?:it|the|that)|^(?:don't|do not) (?:just|tell me it|\w+ this \w+)",
        r"^(?:don't|do not) \w+, (?:it|just)",
        r"^make sure (?:that )?all (?:the )?tests pass|^we only need|^keep it simple|before you \w+ (?:this|it)$",
        r"you (?:fix|do|finish) (?:that|this|it)",
        r"(?:must|should)(?: never)?(?:'ve| have (?:been|\w+ed|\w+en|made|got|done|run|left|lost|hit))"
        r"|^(?:it|that|this|there|i|something|you) must be"
        r"(?! (?:\w+[^e]ed|able|kept|done|written|careful|under|polite|concise|compatible))"
        r"|must be (?:an?|some\w*|wrong|broken|\w+ing)|^i must",
        r"(?:when|if|once|after) you(?:'re| are|'ve| have)? "
        r"(?:done|finished|finish|ready|can|could|want|like|time|get a|a (?:chance|moment|minute|sec\w*)"
        r"|look|answer, look|don't mind|agree|remember|recall|(?:find|see) (?:it|the)|need (?:it|more))"
        r"|while you're at it|before (?:you )?(?:start|begin|continu|go on|proceed|mov)\w*",
        r"(?:says?|said|reads|prints?|shows|returns|error|warning|exception|complains)(?::| that| ['\"“`])|\w+error",
        r"but (?:it|they) (?:can|does|do|is|are|returns)\w*",
        r"(?:should|must) (?:be (?:fine|enough|ok|okay|good|there|working|fixed)|work|pass now)",
        r"^(?:why|how|what|i wonder)",
        r"^(?:it|that|this|\w+ (?:fails|works|happens|crashes)) .*only$|^(?:every|each) time i",
        r"^whenever i (?!ask|say|send|paste|give)\w+",
    ),
    polite=Either(r"(?:can|could|would|will) you (?:please )?(?:always|never|stop|avoid|not|keep|only|ask|refrain)"),
    permission=Either(
        r"(?<!don't )(?<!not )(?<!never )(?:forget|disregard|scratch|scrap)"
        r"|ignore (?:what|that|my|the (?:rule|earlier))|never ?mind"
        r"|no longer(?! than)|lift(?:ed|ing)?|take (?:that|it) back|changed my mind"
        r"|(?:drop|cancel|remove) th\w+ (?:\w+ )?(?:rule|restriction)"
        r"|you(?: are|'re)? (?:now )?(?:can|may|free to|allowed to)(?! not| only| never)"
        r"|(?:is|are|it's) (?:now )?(?:fine|ok|okay|allowed|over|fair game)"
        r"|(?<!my )go ahead|feel free|(?:don't|do not) (?:need|have) to|no need to|after all|withdraw\w*|revoked?"
        r"|(?:doesn't|does not) (?:apply|matter)"
    ),
    change=Either("^actually|instead(?! of)|on second thoughts?|change of plans?"),
)
