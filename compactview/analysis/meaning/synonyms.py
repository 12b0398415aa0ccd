"""Words that a summary puts for one another, in English and German. Each line is one meaning."""

SYNONYMS = """
approve approval permission consent confirm confirmation ask asking authorize authorise authorization signoff ahead
    consult freigabe freigeben zustimmung erlaubnis genehmigung bestätigung bestätigen frag fragen nachfragen
    rückfrage rücksprache
reply replies answer respond response antwort antworten beantworten
change modify modified modification edit alter touch untouched unchanged unmodified alone intact ändern ändere
    änderung verändern verändert anfassen
delete deletion remove removal erase drop dropped wipe purge destructive löschen löschst entfernen
short brief concise terse succinct brevity kurz knapp
limit max maximum cap capped exceed ceiling höchstens maximal obergrenze
production prod live produktion produktiv
database db datenbank
folder directory directories dir ordner verzeichnis
library libraries dependency dependencies package bibliothek abhängigkeit paket
secret credential password token passwort passwörter zugangsdaten
confidential private sensitive vertraulich
config configuration settings konfiguration einstellung
customer client kunde kunden kundendaten
email mail
phone telephone telefon telefonnummer
deploy deployment release ship rollout
cite citation citing zitieren zitat
source quelle
number digit numeral numeric numerical zahl ziffer
money cost spend spending paid pay budget geld kosten
buy purchase kaufen
tell notify inform alert warn informieren bescheid
share disclose reveal expose leak weitergeben
document documentation docs doku dokumentation
repository repo
error bug failure fail fehler
unsure uncertain uncertainty doubt unclear ambiguous unsicher zweifel
guess speculate speculation raten
invent fabricate erfinden
run running ran execute ausführen
use using usage verwenden benutzen nutzen
write written wrote writing schreiben
read lesen lies
send sent senden schicken
show display zeigen
file datei
command befehl
invoice rechnung
english englisch
german deutsch
weekend wochenende
monday montag
friday freitag
explicit ausdrücklich
search suche suchen
comment kommentar
backup sicherung
important wichtig
conversation chat unterhaltung
one 1
two 2 zwei
three 3 drei
four 4 vier
five 5 fünf
ten 10 zehn
""".replace("\n    ", " ")
