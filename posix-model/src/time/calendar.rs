//! Conversions between times, `struct tm` and text. Local time is UTC.

use forebode_engine::Call;

use super::date::Date;
use super::strftime::{self, Zone};
use crate::call_ext::{CallExt, NO_LIMIT, terminated};
use crate::environ;
use crate::errno::EOVERFLOW;
use crate::posix::Posix;
use crate::storage::Storage;
use crate::table::{
    Function, Outcome, Result, copies, local, not_modelled, ordered, require, returns,
};

pub(super) const FUNCTIONS: &[Function] = &[
    ordered("gmtime", |posix, call| split(posix, call, GMT, None)).or_null().using(&STATICS),
    ordered("localtime", |posix, call| split(posix, call, UTC, None)).or_null().using(&STATICS),
    local("gmtime_r", |posix, call| split(posix, call, GMT, Some(1))).or_null().using(&STATICS),
    local("localtime_r", |posix, call| split(posix, call, UTC, Some(1))).or_null().using(&STATICS),
    local("timegm", |posix, call| join(posix, call, GMT)).using(&STATICS),
    local("mktime timelocal", |posix, call| join(posix, call, UTC)).using(&STATICS),
    ordered("asctime", |posix, call| spell(posix, call, read_date, None)).or_null().using(&STATICS),
    ordered("ctime", ctime).or_null().using(&STATICS),
    local("asctime_r", |posix, call| spell(posix, call, read_date, Some(1))).or_null(),
    local("ctime_r", |posix, call| {
        require_utc(posix, call, UTC)?;
        spell(posix, call, read_time, Some(1))
    })
    .or_null(),
    local("strftime", format),
    local("difftime", difftime),
    local("tzset", |posix, call| require_utc(posix, call, UTC).and(returns(0))),
];

const STATICS: Storage = Storage { name: "calendar", size: 128, image: |_| b"GMT\0UTC".to_vec() };
/// Offsets into `STATICS`.
const GMT: u64 = 0;
const UTC: u64 = 4;
const SHARED_DATE: u64 = 8;
const SHARED_TEXT: u64 = 64;

/// Offsets into a `struct tm`, after its nine `int`s.
const ZONE_OFFSET: u64 = 40;
const ZONE_NAME: u64 = 48;

/// A conversion in the local `zone` is right only if `TZ` does not name another than UTC.
fn require_utc(posix: &Posix, call: &mut Call<'_>, zone: u64) -> Result<()> {
    if zone != UTC || posix.world.edition.guesses() {
        return Ok(());
    }
    let is_utc = |name: &str| matches!(name.trim_start_matches(':'), "UTC" | "UTC0" | "Etc/UTC");
    match environ::setting(posix, call, "TZ")? {
        Some(name) if !is_utc(&name) => Err(not_modelled(format!("the time zone `{name}`"))),
        _ => Ok(()),
    }
}

/// Where a result goes: to what an argument points to, or else to the library's own buffer.
fn destination(posix: &Posix, call: &mut Call<'_>, argument: Option<usize>, shared: u64) -> u64 {
    argument.map_or_else(|| STATICS.address(posix) + shared, |index| call.word(index))
}

fn read_time(call: &mut Call<'_>, argument: usize) -> Result<Date> {
    let address = call.word(argument);
    representable(Date::at(call.load_word(address, 8)? as i64))
}

fn representable(date: Date) -> Result<Date> {
    require(i32::try_from(date.year - 1900).is_ok(), EOVERFLOW).and(Ok(date))
}

fn read_date(call: &mut Call<'_>, argument: usize) -> Result<Date> {
    let address = call.word(argument);
    let bytes = call.read(address, 32)?;
    let bytes = call.pin_bytes(bytes);
    let [second, minute, hour, day, month, year, weekday, day_of_year] =
        std::array::from_fn(|index| i32::from_le_bytes(bytes.as_chunks().0[index]).into());
    Ok(Date { second, minute, hour, day, month, year: year + 1900, weekday, day_of_year })
}

fn write_date(
    posix: &Posix,
    call: &mut Call<'_>,
    address: u64,
    date: Date,
    zone: u64,
) -> Result<()> {
    let Date { second, minute, hour, day, month, year, weekday, day_of_year } = date;
    let fields = [second, minute, hour, day, month, year - 1900, weekday, day_of_year, 0];
    call.write(address, &fields.map(|field| (field as i32).to_le_bytes()).concat().into())?;
    Ok(call.store_words(address + ZONE_OFFSET, &[0, STATICS.address(posix) + zone])?)
}

fn split(posix: &Posix, call: &mut Call<'_>, zone: u64, result: Option<usize>) -> Outcome {
    require_utc(posix, call, zone)?;
    let (date, result) = (read_time(call, 0)?, destination(posix, call, result, SHARED_DATE));
    write_date(posix, call, result, date, zone).and(returns(result))
}

fn join(posix: &Posix, call: &mut Call<'_>, zone: u64) -> Outcome {
    require_utc(posix, call, zone)?;
    let (address, seconds) = (call.word(0), read_date(call, 0)?.seconds());
    let normalised = representable(Date::at(seconds))?;
    write_date(posix, call, address, normalised, zone).and(returns(seconds as u64))
}

fn spell(
    posix: &Posix,
    call: &mut Call<'_>,
    read: fn(&mut Call<'_>, usize) -> Result<Date>,
    result: Option<usize>,
) -> Outcome {
    const MAX_LENGTH: usize = 25;
    let mut text = strftime::spell(b"%c", &read(call, 0)?, &Zone::default())?;
    text.push(b'\n');
    require(text.len() <= MAX_LENGTH, EOVERFLOW)?;
    let result = destination(posix, call, result, SHARED_TEXT);
    copies(result, terminated(text), result)
}

/// It is `asctime` of `localtime`, and so overwrites the results of both.
fn ctime(posix: &mut Posix, call: &mut Call<'_>) -> Outcome {
    split(posix, call, UTC, None)?;
    spell(posix, call, read_time, None)
}

fn format(_: &mut Posix, call: &mut Call<'_>) -> Outcome {
    let ([buffer, size, _, tm], format, date) = (call.words(), call.text(2)?, read_date(call, 3)?);
    // Programs that fill in a date themselves often leave these fields uninitialised.
    let mut zone = Zone::default();
    if strftime::uses(&format, b'z') {
        zone.offset = call.load_word(tm + ZONE_OFFSET, 8)? as i64;
    }
    if strftime::uses(&format, b'Z') {
        zone.name = match call.load_word(tm + ZONE_NAME, 8)? {
            0 => b"UTC".to_vec(),
            name => call.read_string(name, NO_LIMIT)?.data,
        };
    }
    let text = strftime::spell_until(size, &format, &date, &zone)?;
    let length = text.len() as u64;
    if length < size { copies(buffer, terminated(text), length) } else { returns(0) }
}

fn difftime(_: &mut Posix, call: &mut Call<'_>) -> Outcome {
    let [end, start] = call.words().map(|time| i128::from(time as i64));
    returns(((end - start) as f64).to_bits())
}
