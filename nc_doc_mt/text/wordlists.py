"""The words that decide whether a full stop ends a sentence."""

import functools
import re


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


# Function words. They tell the language, and with a capital they open a sentence.
COMMON = {
    "en": _words(
        "the a an and but or of to in on at for with from by as if when while after before he she "
        "it we they you i his her its our their my this that these those there then so however "
        "is was are were what who why how where not no yes all some many now"
    ),
    "de": _words(
        "der die das den dem des ein eine einen einem einer und aber oder doch denn er sie es wir "
        "ihr ich du man sein seine ihre mein dies diese dieser dieses im in am an auf aus bei mit "
        "nach von vom vor zu zum zur für um über als wenn weil dass da dann danach dabei damit "
        "daher deshalb dort hier so auch nun jetzt heute nur noch nicht ist war sind was wer wie "
        "wo warum alle viele seit trotzdem außerdem zudem"
    ),
    "fr": _words(
        "le la les l un une des de du d et mais ou il elle ils elles nous vous je j on ce c cet "
        "cette ces son sa ses dans en sur pour par avec au aux à si quand puis alors après est "
        "sont que qui ne pas"
    ),
    "es": _words(
        "el la los las un una y pero o él ella ellos yo este esta esto su sus en de del al con por "
        "para sin si cuando luego después es son que qué no se lo"
    ),
    "it": _words(
        "il lo la i gli le l un una e ma o lui lei loro io noi questo questa suo sua in di del "
        "della nel nella con per da se quando poi dopo è sono che non si"
    ),
    "pt": _words(
        "o a os as um uma e mas ou ele ela eles eu nós este esta isso seu sua em no na de do da "
        "com por para se quando depois é são que não"
    ),
    "nl": _words(
        "de het een en maar of hij zij ze wij we ik je dit dat deze die zijn haar in op aan van "
        "met voor na als toen dan daarna er is was niet ook"
    ),
    "pl": _words("i a ale w we na z do po od to ten ta on ona oni nie jest się że jak gdy potem"),
    "cs": _words("a ale v ve na s z do po od to ten ta on ona oni je jsou se že jak když pak byl"),
    "ru": _words("и а но в на с по из к у о он она оно они мы я вы это этот не что как если потом"),
}

# These write an ordinal as a number and a full stop.
ORDINAL_LANGUAGES = _words("de cs sk pl da no nb nn fi et lv hu sl hr sr is tr")

# Abbreviations that always have more of their sentence after them.
_NEVER_FINAL = _words("Mr Mrs Ms Dr Prof Mme Mlle Messrs vs cf Cf e.g E.g i.e I.e")
_NEVER_FINAL_IN = {
    "en": _words("Rev Hon Gen Col Capt Lt Sgt Maj Adm Gov Sen Rep Pres Mt viz approx incl"),
    "de": _words(
        "Hr Fr Frl Dipl Ing Dipl.-Ing med jur phil rer nat bzw ca Ca vgl Vgl ggf evtl inkl exkl "
        "zzgl sog bspw geb gest ehem gem lt insb bzgl z.B Z.B d.h u.a v.a z.T Hl hl"
    ),
    "fr": _words("M MM Me Mgr Pr Ste env ex p.ex c.-à-d"),
    "es": _words("Sr Sra Srta Sres Dra Dña Lic Ing Gral Avda Av Sta aprox ej p.ej"),
    "it": _words("Sig sig Sigg Dott dott prof Avv avv Ing ing On on Sen ca es"),
    "pt": _words("Sr Sra Dra Eng Exmo Exma Av Sta aprox ex"),
    "nl": _words("dhr Dhr mevr Mevr mr dr prof drs ir ing bijv bv o.a d.w.z m.b.t ca"),
    "pl": _words("dr prof mgr inż np tzw tj ul św m.in ok"),
    "cs": _words("prof doc Ing Mgr MUDr JUDr např tzv tj sv ul"),
    "ru": _words("проф акад им ул тов св напр см ок т.е т.к"),
}
NEVER_FINAL_PHRASE = re.compile(r"\b(?:[zZ]\.\s[BT]|[dD]\.\sh|[uv]\.\sa|т\.\s[ек])$")

# Abbreviations that can close a sentence, and then share its full stop.
MAY_BE_FINAL = _words(
    "etc usw usf ecc enz itd atd Inc Ltd Co Corp Bros Jr Sr St Ave Blvd Rd Dept Univ al Mio Mrd "
    "Tsd Std Min Sek Jh Jhd Chr Abb Abs Kap Bd Aufl Hrsg Tel Nr ff Ud Uds EE UU av apr Cie "
    "Jan Feb Apr Aug Sep Sept Oct Okt Nov Dec Dez janv févr déc гг др пр руб тыс млн млрд"
)

# Ordinary words too, and abbreviations only before a number.
BEFORE_NUMBER = _words(
    "no nos nr n° núm art vol fig figs pp pág pag ch chap sec eq tab op min max mar jun jul стр"
)


@functools.cache
def never_final(language: str) -> frozenset[str]:
    return _NEVER_FINAL | _NEVER_FINAL_IN.get(language, frozenset())


def openers(language: str) -> frozenset[str]:
    return COMMON.get(language, frozenset())
