"""The little words of common languages, which name no group by themselves."""

#: These may end a phrase, as in "top up".
PARTICLES = frozenset({"up", "out", "off", "down", "back", "away"})
#: These may start one, as in "not working".
_DENIALS = "not no can't won't don't doesn't didn't nicht kein keine pas não non не"
DENIALS = frozenset(_DENIALS.split())
#: With the word after them, these tell one kind of question from another.
QUESTIONS = frozenset({"how", "who", "where", "when", "why", "what", "which"})

_ENGLISH = """
    a about after again all almost already also although always am an and another any anyone
    anything are aren't around as at be because been before being between both but by can can't
    cannot cant could couldn't did didn't didnt do does doesn't doesnt doing don't done dont during
    each either else even ever every few for from get gets getting go going got had hasn't has have
    haven't having he he's hello her here hers hi him himself his however i i'd i'll i'm i've if im
    in into is isn't it it's its itself ive just let like ll made make many may me might more most
    mr mrs ms much must my myself n't need nor now of on once one only onto or other others our over
    own please quite rather re really said same say says shall she should since so some someone
    something still such than that that's the their them then there there's these they they're this
    those though through thus to told too under until upon us use used using ve very via want was
    wasn't way we we're well were what's whether while whom whose will with within without won't
    would yet you you're your yours
"""
_OTHERS = """
    aber alle alles als also am an auch auf aus bei bin bis bist da dann das dass dein dem den denn
    der des dich die dies diese dieser dir doch du durch ein eine einem einen einer er es für ganz
    gibt hab habe haben hast hat hatte hier ich ihr im immer in ist ja jetzt kann mal man mehr mein
    meine meinem meinen meiner mich mir mit muss nach noch nun nur ob oder schon sehr sein seine
    sich sie sind so über um und uns unter vom von vor war was wenn wer werden wie wieder will wir
    wird wo wurde zu zum zur
    à ai au aussi aux avec avez avoir c'est ce ces cet cette comme d'un d'une dans de depuis des du
    elle en est et été être fait il ils j'ai je la le les leur lui ma mais me mes mon ne nos notre
    nous on ont ou où par plus pour qu'il que qui sa sans se ses si son sont suis sur tout très tu
    un une vos votre vous y
    al algo como con cuando del desde el ella entre era es esa ese eso esta está están este esto fue
    ha han hay las lo los más mi mis muy nos o para pero por porque qué ser sin sobre su sus también
    te tengo tiene todo una uno ya yo
    ao aos as com da das do dos e é ela ele em essa esse eu foi isso já mais mas meu minha muito na
    nas num os pela pelo seu sua tem um uma você
    alla anche che ci dal degli dei della delle di è gli ho i mia mio molto nel nella per più
    questa questo sono sul
    aan bij dat deze dit een geen heb heeft het hij ik maar met mijn naar niet nog om ook op te uit
    van voor wat wel ze zijn
    är att av det er ett för från har ikke inte jag jeg med och og på som til till
    aby ale czy dla jak jest już mnie nie od po się tak to w z za że
    ada akan dan dari dengan di ini itu ke saya sudah tidak untuk yang
    ama bir bu çok daha gibi için ile ve
    а бы был была было были в вот все всё вы да для до его если есть еще ещё же за и из или их к как
    когда ли меня мне мой мы на нас нет но о он она они от очень по под при с со так то только ты у
    уже что чтобы это этот я
    أن إلى التي الذي أو على عن في كان لا لم ما مع من هذا هذه هو هي و
    और इस एक कर का कि की के को था थी ने पर भी में यह से है हैं हो
"""
ENGLISH = frozenset(_ENGLISH.split()) | PARTICLES | DENIALS | QUESTIONS
#: Some of these are words with a meaning in English, such as "war", so they apply to other texts.
OF_ANY_LANGUAGE = ENGLISH | frozenset(_OTHERS.split())

#: Chinese particles and pronouns, and the Japanese syllables that mostly serve grammar.
CHARACTERS = frozenset(
    "的了是我你他她它们也都就还很太吗呢吧啊呀和与在这那个又才而但把被给得着挺"
    "のはがをにでともへやかてたしますっんなだれるらりいうくけこさせそ"
)
