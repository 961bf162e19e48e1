"""Header keywords that indicate a column's content."""

import re
from enum import StrEnum
from functools import lru_cache


def _build_last_word_pattern(words: str) -> str:
    return rf"\b(?:{words})$"


def _build_head_noun_pattern(words: str) -> str:
    """Match `words` as the last word, unless a preposition precedes it, as in "days
    to diagnosis".
    """
    return (
        r"^(?!.*\w (?:to|since|at|per|until|before|after|in|by"
        rf"|from|of) ).*{_build_last_word_pattern(words)}"
    )


def _build_word_pattern(words: str) -> str:
    return rf"\b(?:{words})\b"


_PERSON_WORDS = (
    "customer|cust|client|user|member|patient|student|subject|respondent|participant|employee"
)
_AREA_WORDS = (
    r"fips\d?|geoid\d*|(?:state|county|tract) ?(?:fp|ce)?\d*|district|municipality|commune|precinct"
    r"|ward|zcta\d?|ags|insee|ibge|kreis|gemeinde|kennziffer|cbsa|msa|puma|lsoa|nuts ?\d?"
)
_NUMBERED_ENTITY_WORDS = (
    f"{_PERSON_WORDS}|order|invoice|account|ticket|serial|case|record|row|item|product|sample|store|card"
    "|id|ref|reference|policy|part|transaction|receipt|room|house|staff|roll|jersey|shirt|seq"
)


class Cue(StrEnum):
    """A content type that a header indicates. Each value is the regex that detects it."""

    ID = (
        _build_last_word_pattern(r"id ?\d?|uid|uuid|guid|code|sku|isbn|ean|upc|ssn|identifier")
        + r"|^id\b(?! (?:score|rate|count|mm|cm)$)"
        + (
            rf"|\b(?:{_NUMBERED_ENTITY_WORDS}) ?(?:id|number|num|no"
            rf"|nr|ref|key|#)$|nummer$|^(?:{_PERSON_WORDS})$"
        )
        + r"|^(?:account|ticket|invoice|idx|seqn|pid|rownames|unnamed[ \d]+|(?:index )?level 0)$"
        + rf"|{_build_head_noun_pattern(_AREA_WORDS)}"
    )
    NUMBER = r"\w no$|\b(?:nr|key|ref)$|#$|^(?:case|row|obs|index)$"
    ORDER = _build_word_pattern(r"(?:order|invoice|receipt|transaction|basket|bestell|rechnung)\w*")
    ADDRESS = (
        _build_word_pattern("address|street|city|town|state|county|country|province|ort|straße")
        + "|地址|住所"
    )
    CONTACT = (
        _build_last_word_pattern(
            "zip|zipcode|postcode|postal|plz|phone|telephone|tel|mobile|fax|telefon|email|url"
        )
        + r"|\b(?:zip|postal|post|pin) code|\b(?:phone|telephone|mobile|contact) (?:number|no)$"
    )
    NAME = (
        _build_word_pattern("name|names|nom|nombre|nome|naam|title|player|company|country")
        + "|名称|姓名|氏名"
    )
    LABEL = _build_head_noun_pattern(
        "class|label|labels|cluster|group|target|segment|species|diagnosis"
    )
    CATEGORY = _build_head_noun_pattern(
        "type|category|sex|gender|region|channel|status|race|ethnicity|variety"
    )
    PLACE = _build_word_pattern(
        "region|country|continent|market|territory|zone|area|geo|iso|element"
    )
    YEAR = _build_word_pattern(
        "year|yr|yob|jahr|année|annee|año|ano|anno|jaar|born|built|season|cohort"
    )
    DATE = (
        _build_word_pattern("date|datum|fecha|dob|timestamp|datetime|birthday|birthdate")
        + r"|^(?:day|joined|created|updated|hired|signed up|signup|last seen)(?: at| on)?$"
    )
    LATITUDE = _build_word_pattern("lat|latitude|latitud|breitengrad")
    LONGITUDE = _build_word_pattern("lon|lng|long|longitude|longitud|längengrad")
    TEXT = (
        _build_word_pattern(
            "comments?|text|reviews?|feedback|headlines?|description|notes?|answers?"
        )
        + "|kommentar|commentaire|comentario|comentário|отзыв|комментари"
        + "|评论|評論|评价|評價|留言|反馈|コメント|レビュー|感想|리뷰|댓글"
    )
    AMOUNT = _build_word_pattern(
        "age|income|salary|spend|spending|price|cost|amount|revenue|sales|population|pop|gdp|count"
        "|total|score|weight|height|mass|length|value|balance|size|area|volume|quantity|qty|per"
        "|calories|kcal|visits|rate|distance|duration|usd|eur|gbp|kg|cm|mm|km|x|y|z|number of"
    )
    PERSON = _build_word_pattern(
        f"(?:{_PERSON_WORDS}|buyer|shopper|guest|viewer|person|account|kunden?|cliente|donor|email)(?:id|nr|nummer)?"
    )
    RATE = _build_word_pattern(
        "rate|ratio|percent|percentage|pct|per|unit ?(?:price|cost)|price each"
    )
    RATING = _build_word_pattern("ratings?|stars?|score|grade|vote|liking")


@lru_cache(maxsize=4096)
def normalize_header(header: str) -> str:
    """Return `header` as lowercase words separated by single spaces."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", header[:200])
    return " ".join(re.findall(r"[^\W_]+|#", spaced.casefold()))


@lru_cache(maxsize=1024)
def find_header_cues(header: str) -> frozenset[Cue]:
    return frozenset(cue for cue in Cue if re.search(cue, normalize_header(header)))
