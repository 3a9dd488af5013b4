// `strptime`, and the variables that describe local time, which is UTC.

#include <time.h>

char *tzname[2] = {"UTC", "UTC"};
long timezone;
int daylight;

static const char *const DAYS[] = {"Sunday",   "Monday", "Tuesday", "Wednesday",
                                   "Thursday", "Friday", "Saturday"};
static const char *const MONTHS[] = {"January",   "February", "March",    "April",
                                     "May",       "June",     "July",     "August",
                                     "September", "October",  "November", "December"};
static const char *const HALVES[] = {"AM", "PM"};

typedef struct {
    const char *at;
    struct tm *date;
    // What has been read, for the fields that follow from others.
    bool has_year, has_short_year, has_month, has_day, has_weekday, has_day_of_year, has_short_hour;
    // These are -1 until they are read. Weeks start on the day `week_start`.
    int century, half, week, week_start;
} Reader;

static void skip_spaces(Reader *reader) {
    while (isspace((unsigned char)*reader->at)) reader->at++;
}

// Stops at a digit that could only make the number too large.
static bool take_number(Reader *reader, int *field, int least, int most, int offset) {
    skip_spaces(reader);
    if (!isdigit((unsigned char)*reader->at)) return false;
    int number = 0;
    for (int limit = most; limit && number * 10 <= most && isdigit((unsigned char)*reader->at);
         limit /= 10)
        number = 10 * number + *reader->at++ - '0';
    if (number < least || number > most) return false;
    *field = number + offset;
    return true;
}

// A name may be cut to three letters.
static bool take_name(Reader *reader, int *field, const char *const *names, int count) {
    for (int index = 0; index < count; index++) {
        size_t length = strlen(names[index]);
        if (length > 3 && strncasecmp(reader->at, names[index], length)) length = 3;
        if (strncasecmp(reader->at, names[index], length)) continue;
        reader->at += length;
        *field = index;
        return true;
    }
    return false;
}

static bool take_offset(Reader *reader) {
    skip_spaces(reader);
    char sign = *reader->at++;
    if (sign == 'Z') return reader->date->tm_gmtoff = 0, true;
    int hours, minutes = 0;
    const char *start = reader->at;
    if (sign != '+' && sign != '-') return false;
    if (!take_number(reader, &hours, 0, 99, 0) || reader->at != start + 2) return false;
    if (*reader->at == ':' && isdigit((unsigned char)reader->at[1])) reader->at++;
    start = reader->at;
    if (isdigit((unsigned char)*start) &&
        (!take_number(reader, &minutes, 0, 59, 0) || reader->at != start + 2))
        return false;
    reader->date->tm_gmtoff = (sign == '-' ? -60 : 60) * (60 * hours + minutes);
    return true;
}

static bool take_seconds(Reader *reader) {
    if (!isdigit((unsigned char)*reader->at)) return false;
    time_t seconds = strtol(reader->at, (char **)&reader->at, 10);
    return localtime_r(&seconds, reader->date);
}

static bool take_format(Reader *reader, const char *format);

static bool take_field(Reader *reader, char letter) {
    struct tm *date = reader->date;
    int ignored;
    switch (letter) {
    case '%': return *reader->at++ == '%';
    case 'n':
    case 't': return take_format(reader, " ");
    case 'c': return take_format(reader, "%a %b %e %H:%M:%S %Y");
    case 'D':
    case 'x': return take_format(reader, "%m/%d/%y");
    case 'F': return take_format(reader, "%Y-%m-%d");
    case 'r': return take_format(reader, "%I:%M:%S %p");
    case 'R': return take_format(reader, "%H:%M");
    case 'T':
    case 'X': return take_format(reader, "%H:%M:%S");
    case 'a':
    case 'A': return reader->has_weekday = take_name(reader, &date->tm_wday, DAYS, 7);
    case 'b':
    case 'B':
    case 'h': return reader->has_month = take_name(reader, &date->tm_mon, MONTHS, 12);
    case 'p': return take_name(reader, &reader->half, HALVES, 2);
    case 'C': return reader->has_year = take_number(reader, &reader->century, 0, 99, 0);
    case 'd':
    case 'e': return reader->has_day = take_number(reader, &date->tm_mday, 1, 31, 0);
    case 'j': return reader->has_day_of_year = take_number(reader, &date->tm_yday, 1, 366, -1);
    case 'm': return reader->has_month = take_number(reader, &date->tm_mon, 1, 12, -1);
    case 'M': return take_number(reader, &date->tm_min, 0, 59, 0);
    case 'S': return take_number(reader, &date->tm_sec, 0, 61, 0);
    case 'w': return reader->has_weekday = take_number(reader, &date->tm_wday, 0, 6, 0);
    case 'I':
    case 'l': return reader->has_short_hour = take_number(reader, &date->tm_hour, 1, 12, 0);
    case 'g': return take_number(reader, &ignored, 0, 99, 0);
    case 'G': return take_number(reader, &ignored, 0, 9999, 0);
    case 'V': return take_number(reader, &ignored, 0, 53, 0);
    case 's': return take_seconds(reader);
    case 'z': return take_offset(reader);
    case 'H':
    case 'k': reader->has_short_hour = false; return take_number(reader, &date->tm_hour, 0, 23, 0);
    case 'u':
        reader->has_weekday = take_number(reader, &date->tm_wday, 1, 7, 0);
        date->tm_wday %= 7;
        return reader->has_weekday;
    case 'U':
    case 'W':
        reader->week_start = letter == 'W';
        return take_number(reader, &reader->week, 0, 53, 0);
    case 'y':
        if (!take_number(reader, &date->tm_year, 0, 99, 0)) return false;
        if (date->tm_year < 69) date->tm_year += 100;
        return reader->has_year = reader->has_short_year = true;
    case 'Y':
        reader->has_short_year = false;
        return reader->has_year = take_number(reader, &date->tm_year, 0, 9999, -1900);
    case 'Z':
        skip_spaces(reader);
        while (*reader->at && !isspace((unsigned char)*reader->at)) reader->at++;
        return true;
    default: return false;
    }
}

static bool take_format(Reader *reader, const char *format) {
    for (; *format; format++) {
        if (isspace((unsigned char)*format)) {
            skip_spaces(reader);
        } else if (*format != '%') {
            if (*reader->at++ != *format) return false;
        } else {
            // Flags, widths and the locale's alternatives change nothing.
            format += 1 + strspn(format + 1, "_-^#0123456789EO");
            if (!take_field(reader, *format)) return false;
        }
    }
    return true;
}

static struct tm normalised(int year, int month, int day) {
    struct tm date = {.tm_year = year, .tm_mon = month, .tm_mday = day};
    timegm(&date);
    return date;
}

static void derive_fields(Reader *reader) {
    struct tm *date = reader->date;
    if (reader->has_short_hour) date->tm_hour = date->tm_hour % 12 + (reader->half == 1 ? 12 : 0);
    if (reader->century >= 0)
        date->tm_year =
            (reader->century - 19) * 100 + (reader->has_short_year ? date->tm_year % 100 : 0);
    bool counts_weeks = reader->week >= 0 && reader->has_weekday && !reader->has_day_of_year;
    if (!counts_weeks && !reader->has_year && !reader->has_month && !reader->has_day) return;

    int new_years_day = normalised(date->tm_year, 0, 1).tm_wday;
    if (counts_weeks) {
        int first_week = (7 + reader->week_start - new_years_day) % 7;
        date->tm_yday =
            first_week + 7 * (reader->week - 1) + (7 + date->tm_wday - reader->week_start) % 7;
    }
    if (counts_weeks || reader->has_day_of_year) {
        struct tm day = normalised(date->tm_year, 0, date->tm_yday + 1);
        if (!reader->has_month) date->tm_mon = day.tm_mon;
        if (!reader->has_day) date->tm_mday = day.tm_mday;
    }
    if (date->tm_mon < 0 || date->tm_mon > 11) return;
    int day_of_year = normalised(date->tm_year, date->tm_mon, 1).tm_yday + date->tm_mday - 1;
    if (!reader->has_weekday) date->tm_wday = (new_years_day + day_of_year + 7) % 7;
    if (!reader->has_day_of_year) date->tm_yday = day_of_year;
}

char *strptime(const char *text, const char *format, struct tm *date) {
    Reader reader = {text, date, .century = -1, .half = -1, .week = -1};
    if (!take_format(&reader, format)) return NULL;
    derive_fields(&reader);
    return (char *)reader.at;
}
