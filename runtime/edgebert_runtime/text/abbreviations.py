"""Words whose dot is their own. Initials, and forms such as "U.N.", need no list."""

# A name follows these, so they end no sentence.
TITLES = frozenset(
    """
    Adm Capt Col Dr Dra Fr Ft Gen Gov Hon Hr Lt Maj Messrs Mlle Mme Mr Mrs Ms Mt Mx Pres Prof Rep
    Rev Sen Sgt Sra Srta Ste cf vs
    """.split()  # noqa: SIM905
)
ABBREVIATIONS = TITLES | frozenset(
    """
    Assn Bros Cie Co Corp Cos Dept Esq Inc Inst Jr Ltd Mfg Pty Sr Univ
    Apt Ave Blvd Hwy Ln Rd Sq St Str
    Jan Feb Apr Aug Sep Sept Oct Nov Dec
    Ala Ariz Calif Colo Conn Fla Ga Ky Md Mich Minn Neb Nev Okla Tenn Va Vt Wis Wyo
    Fig Nr Tel Vol al approx bzw ca etc ext pp vol
    """.split()  # noqa: SIM905
)
