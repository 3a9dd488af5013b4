//! The Gregorian calendar, in UTC.

const SECONDS_PER_DAY: i64 = 86_400;

/// The fields of a `struct tm`, but with the year in full. A program may set them to anything.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Date {
    pub second: i64,
    pub minute: i64,
    pub hour: i64,
    /// From one.
    pub day: i64,
    /// From zero, like the two days below.
    pub month: i64,
    pub year: i64,
    /// From Sunday.
    pub weekday: i64,
    pub day_of_year: i64,
}

impl Date {
    pub fn at(seconds: i64) -> Date {
        let (days, time) =
            (seconds.div_euclid(SECONDS_PER_DAY), seconds.rem_euclid(SECONDS_PER_DAY));
        // 400 years have 146,097 days, so this is at most one year out.
        let mut year = 1971 + (days * 400).div_euclid(146_097);
        while first_day(year, 0) > days {
            year -= 1;
        }
        let month = (1..12).take_while(|&month| first_day(year, month) <= days).count() as i64;
        Date {
            second: time % 60,
            minute: time / 60 % 60,
            hour: time / 3600,
            day: days - first_day(year, month) + 1,
            month,
            year,
            weekday: (days + 4).rem_euclid(7),
            day_of_year: days - first_day(year, 0),
        }
    }

    /// Since the epoch. Fields that are out of range carry over.
    pub fn seconds(&self) -> i64 {
        let month = first_day(self.year + self.month.div_euclid(12), self.month.rem_euclid(12));
        (month + self.day - 1) * SECONDS_PER_DAY + self.hour * 3600 + self.minute * 60 + self.second
    }

    /// The year and the week of ISO 8601: those of the week's Thursday.
    pub fn iso_week(&self) -> (i64, i64) {
        let today = first_day(self.year, 0) + self.day_of_year;
        let thursday = Date::at((today - (self.weekday + 6).rem_euclid(7) + 3) * SECONDS_PER_DAY);
        (thursday.year, thursday.day_of_year / 7 + 1)
    }
}

/// Of a month, in days since the epoch.
fn first_day(year: i64, month: i64) -> i64 {
    const DAYS_BEFORE: [i64; 12] = [0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334];
    let leap_days = |last: i64| last.div_euclid(4) - last.div_euclid(100) + last.div_euclid(400);
    let last_february = if month < 2 { year - 1 } else { year };
    365 * (year - 1970) + leap_days(last_february) - leap_days(1969) + DAYS_BEFORE[month as usize]
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn a_date_is_valid_and_gives_its_seconds_back(seconds: i64, shift in 1..40) {
            let date = Date::at(seconds >> shift);
            prop_assert_eq!(date.seconds(), seconds >> shift);
            prop_assert!((1..=31).contains(&date.day) && (0..366).contains(&date.day_of_year));
        }
    }

    #[test]
    fn the_year_2000_had_a_leap_day() {
        let Date { year, month, day, weekday, day_of_year, .. } = Date::at(951_782_400);
        assert_eq!((year, month, day, weekday, day_of_year), (2000, 1, 29, 2, 59));
    }
}
