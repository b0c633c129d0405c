"""The built-in texts. A language model wrote them for this project.

Changing them changes every figure, and `--compare` then reports that the texts differ.
"""

QUESTION = "What happened next?"

SENTENCES = (
    "The parcel came two days early.",
    "Please cancel my order and refund the card.",
    "Maria Okafor will lead the new office in Lisbon.",
    "I would not watch it again, though the music was lovely.",
    "Why was I charged twice for the same ticket?",
    "Heavy rain closed the road between Bergen and Oslo on Tuesday.",
    "The battery barely lasts until lunch.",
    "Our waiter forgot the soup, then brought us a free dessert.",
    "Shares in Northwind fell 4% after it cut its forecast for the year.",
    "Can we move Thursday's meeting to ten?",
    "A patient, funny book about growing old.",
    "The app crashes whenever I attach a photo from my gallery.",
    "Dr. Chen asked for another blood test in six weeks.",
    "Nothing in the manual explains the blinking orange light.",
    "The council voted to keep the library open on Sundays.",
    "Best headphones I have owned.",
    "After a slow first half, Porto scored twice in the last five minutes.",
    "How long does a transfer to Canada take?",
    "The room was clean, but the walls were thin and nobody slept.",
    "Tom left his keys at the station again.",
    "Researchers in Nairobi have mapped how the disease spreads among cattle.",
    "Thanks, that fixed it!",
    "The tenant must give notice in writing at least thirty days before leaving.",
    "It shrank in the first wash and the colour ran.",
    "Is the museum open during the holidays?",
    "Add the onions, lower the heat and stir until they turn golden.",
    "Flight 218 to Tokyo now leaves from gate nine.",
    "I have waited three weeks for a reply, and I am losing patience.",
    "The sequel is louder, longer and far less charming.",
    "Amir and Sofia opened their bakery in March 2019.",
    "Setup took five minutes and everything just worked.",
    "The bridge will stay shut until engineers have checked each of its cables.",
)
