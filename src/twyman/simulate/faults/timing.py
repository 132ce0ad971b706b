"""Effects that change with time."""

from typing import ClassVar

from twyman.simulate.faults.base import Fault
from twyman.simulate.plan import Changes
from twyman.simulate.shop import DAY, Users, Visits, weekday

_HALF_LIFE = 1.5 * DAY
_SATURDAY = 5


class Curiosity(Fault):
    story = "A new promotion is clicked out of curiosity, which halves every day and a half."
    measure = "clicks on the promotion rise by {} at first"
    usual_size = 0.4
    spec = Changes(questions={"oec": "[promo_clicks]"})

    def serve(self, users: Users, visits: Visits) -> None:
        treated = visits.treated
        age = (visits.time - visits.first(visits.during))[treated]
        visits.rates["promo_click"][treated] *= 1 + self.size * 0.5 ** (age / _HALF_LIFE)


class NoWeekendDelivery(Fault):
    story = "The new cart shows the day of delivery. That helps in the week, and puts people off at weekends."
    measure = "the treatment's orders are {} lower at weekends"
    usual_size = 0.3
    defaults: ClassVar = {"lift": 0.15}

    def serve(self, users: Users, visits: Visits) -> None:
        visits.checkout_chance[visits.treated & (weekday(visits.time // DAY) >= _SATURDAY)] *= 1 - self.size
