"""Stop lists. They hold function words only, so that no topic is ever deleted from a text."""

from functools import cache

FILLER_WEIGHT = 0.4
"""The weight of one of `get_filler_words`, relative to any other word."""
_MAX_FUNCTION_WORD_LENGTH = 3
_MAX_LENGTH_BY_LANGUAGE = {"ja": 2, "ko": 2, "th": 4}
"""For scripts in which a character is not one letter."""

_FUNCTION_WORDS = {
    "en": """a about above across after again against all almost along already also although always
        am among an and another any anybody anyone anything anyway are aren around as at be because
        been before being below between both but by can cannot cant could couldn did didn didnt do
        does doesn doesnt doing don dont during each either else even ever every everyone everything
        few for from had hadn has hasn have haven having he her here hers herself him himself his
        how however i if im in into is isn it its itself ive just least less ll many may me might
        mine more most much must my myself neither never no nobody none nor not nothing now of on
        once one only onto or other others our ours ourselves over per please quite rather re really
        same several shall she should shouldn since so some somebody someone something still such
        than that the their theirs them themselves then there therefore these they this those though
        through thus to too toward towards under unless until upon us ve very via was wasn we were
        weren what whatever when whenever where whether which while who whom whose why will with
        within without would wouldn yet you your yours yourself""",
    "de": """ab aber alle allem allen aller alles als also am an andere anderen auch auf aus bei
        beim bereits bin bis bist bitte da dabei dafür damit dann darauf das dass daß dein deine dem
        den denn der deren des dessen dich die dies diese diesem diesen dieser dieses dir doch dort
        du durch ein eine einem einen einer eines er es etwa etwas euch euer für gegen gewesen hab
        habe haben hat hatte hatten hier hinter hätte ich ihm ihn ihnen ihr ihre ihrem ihren ihrer
        im immer in ins ist ja jede jedem jeden jeder jedes jedoch jetzt kann kein keine keinen
        konnte können könnte man mehr mein meine meinem meinen meiner mich mir mit muss müssen nach
        neben nicht nichts nie noch nun nur ob oder ohne schon sehr sei seien sein seine seinem
        seinen seiner seit selbst sich sie sind so soll sollen sollte sondern sowie um und uns unser
        unsere unter viel viele vom von vor war waren warum was wegen weil welche welcher wenn wer
        werde werden wie wieder will wir wird wo wollen worden wurde wurden während wäre würde zu
        zum zur zwar zwischen über""",
    "es": """al algo algunas algunos ante antes aquí aunque cada como con contra cual cuando cuál
        cuándo cómo de del desde después donde durante dónde el ella ellas ellos en entre era eran
        es esa esas ese eso esos esta estaba estar estas este esto estos estoy está están fue fueron
        ha haber había han has hasta hay he hemos la las le les lo los me mi mis mucho muchos muy
        más mí nada ni no nos nosotros nuestra nuestro nunca os otra otras otro otros para pero poco
        por porque puede puedo que quien qué se sea ser si sido siempre sin sobre solo son soy su
        sus sí también tan tanto te tengo ti tiene tienen toda todas todo todos tu tus tú un una
        unas uno unos usted ya yo él""",
    "fr": """ai alors après as au aucun aussi autre aux avais avait avant avec avez avoir avons ce
        cela celle celui ces cet cette ceux chaque chez comme comment contre dans de depuis des donc
        dont du déjà elle elles en encore entre es est et eu eux il ils jamais je la le les leur
        leurs lui ma mais me mes moi mon même ne ni nos notre nous on ont ou où par parce pas
        pendant peu peut peux plus pour pourquoi qu quand que quel quelle quelles quels qui quoi
        rien sa sans se sera serait ses si soit sommes son sont sous suis sur ta te tes toi ton
        toujours tous tout toute toutes trop très tu un une vers vos votre vous ça étaient étais
        était été êtes être""",
    "it": """abbiamo ad agli ai al all alla alle allo altri altro anche ancora avere aveva che chi
        ci come con contro cosa cui da dagli dai dal dall dalla dalle degli dei del dell della delle
        dello deve devo di dopo dove ed era erano essere fra gli già ha hai hanno ho il in io la le
        lei li lo loro lui ma mai me mi mia mie miei mio molto ne negli nei nel nell nella nelle noi
        non nostra nostro ogni per perché però più poi posso puoi può qual quale quali qualche
        quando quanto quella quelle quelli quello quest questa queste questi questo qui sarà se sei
        sempre senza si sia siamo solo sono sta stata stato su sua sue sugli sui sul sull sulla
        sulle suo suoi te ti tra troppo tu tua tuo tutta tutte tutti tutto un una uno vi voi""",
    "nl": """aan al alle alleen alles als altijd ben bij daar dan dat de deze die dit door dus een
        en er erg geen geweest haar had hadden heb hebben heeft heel hem het hier hij hoe hun iets
        ik in is je jij jullie kan kon kunnen maar me meer men met mij mijn moet moeten na naar niet
        niets nog nooit nu of om omdat onder ons onze ook op over te tegen toch toen tot tussen uit
        uw van veel voor waar waarom wanneer want waren was wat we wel welke werd wie wij wil worden
        wordt zal ze zeer zelf zich zij zijn zo zonder zou""",
    "pt": """ainda ao aos apenas após aquela aquele aqui as até cada com como contra da das de dela
        dele depois desde do dos ela elas ele eles em entre era eram essa esse esta estava este
        estou está estão eu foi foram há isso isto já lhe mais mas me mesmo meu meus minha minhas
        muito na nada nas nem no nos nossa nosso num numa nunca não nós onde os ou outra outro para
        pela pelas pelo pelos pode por porque posso qual quando que quem se sem sempre ser seu seus
        sido sobre sou sua suas são só também te tem tenho ter tinha toda todas todo todos tu tudo
        tão têm um uma você vocês""",
    "zh": """的 地 得 了 着 过 吗 呢 吧 啊 呀 啦 哦 嘛 我 你 您 他 她 它 我们 你们 他们 她们 我的
        你的 他的 自己 这 那 这个 那个 这些 那些 这里 那里 这样 那样 这么 那么 哪 哪个 哪里 谁 什么
        怎么 怎么样 为什么 多少 是 不是 有 没有 没 不 在 和 与 及 或 或者 而 而且 但 但是 可是
        不过 因为 所以 如果 虽然 然后 就 就是 都 也 还 还是 又 再 才 很 太 更 最 非常 已经 把 被
        给 对 从 向 为 于 以 到 让 跟 比 之 其 个 一个 一些 一下 一 些 会 能 可以 要 将 请 是否""",
}


@cache
def get_common_words(language: str) -> frozenset[str]:
    """Return a published stop list of `language`. It includes content words such as "bill"."""
    import stopwordsiso
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

    # The English list of stopwords-iso has 1,300 entries, and matches any Latin-script text.
    return ENGLISH_STOP_WORDS if language == "en" else frozenset(stopwordsiso.stopwords(language))


@cache
def get_function_words(languages: tuple[str, ...]) -> frozenset[str]:
    """Return the articles, pronouns, prepositions, conjunctions and auxiliaries of `languages`.

    For a language without a list here, the short entries of its published list are used.
    """
    words: set[str] = set()
    for language in languages:
        if language in _FUNCTION_WORDS:
            words.update(_FUNCTION_WORDS[language].split())
        else:
            max_length = _MAX_LENGTH_BY_LANGUAGE.get(language, _MAX_FUNCTION_WORD_LENGTH)
            words.update(word for word in get_common_words(language) if len(word) <= max_length)
    return frozenset(words)


@cache
def get_filler_words(languages: tuple[str, ...]) -> frozenset[str]:
    """Return the other words of the published lists, which are downweighted and not deleted.

    English has none, because its published list adds mostly nouns such as "bill".
    """
    published_lists = (get_common_words(language) for language in languages if language != "en")
    return frozenset().union(*published_lists) - get_function_words(languages)
