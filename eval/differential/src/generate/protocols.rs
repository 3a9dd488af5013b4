//! Parts in which threads signal to each other. Each has sound and unsound forms.

use super::dice::Dice;
use super::guard::SPIN;
use super::part::Part;

/// Makes a part from whether it must be harmless, and the number of threads.
pub type Protocol = fn(bool, usize, &mut Dice) -> Part;

pub const PROTOCOLS: &[Protocol] =
    &[stop_flag, condition, publication, destroyed_mutex, foreign_unlock, nested_locks];

fn stop_flag(is_harmless: bool, threads: usize, dice: &mut Dice) -> Part {
    let kind = if is_harmless { "‹atomic_int¦volatile int›" } else { "‹int¦char›" };
    let mut roles = vec!["$stop = 1;".to_owned()];
    let worker =
        "‹while (!$stop) {}¦while (!$stop) $rounds[SELF] ^= 1;¦do sched_yield(); while (!$stop);›";
    roles.resize(2 + dice.below(threads - 1), worker.to_owned());
    Part {
        name: "stop-flag".into(),
        globals: format!("‹static ¦›{kind} $stop; ‹static ¦›unsigned $rounds[3];"),
        roles,
        waits: true,
        ..Part::default()
    }
}

fn condition(is_harmless: bool, threads: usize, dice: &mut Dice) -> Part {
    let (lock, unlock) = ("pthread_mutex_lock(&$lock);", "pthread_mutex_unlock(&$lock);");
    let flaws = ["if", "if", "unlocked-change", "unlocked-test"];
    let flaw = if is_harmless { "sound" } else { dice.pick(&flaws) };
    let wake = "pthread_cond_‹signal¦broadcast›(&$filled);";
    let wait = "pthread_cond_wait(&$filled, &$lock);";
    let produce = match flaw {
        "unlocked-change" => format!("$items++; {wake}\n"),
        _ => format!("{lock} $items++; ‹{wake} {unlock}¦{unlock} {wake}›\n"),
    };
    let await_item = match flaw {
        "if" => format!("{lock} if ($items == 0) {wait}"),
        "unlocked-test" => format!("while ($items == 0) {{ {lock} {wait} {unlock} }} {lock}"),
        _ => format!("{lock} while ($items == 0) {wait}"),
    };
    let consumers = 1 + dice.below(threads - 1);
    let mut roles = vec![produce.repeat(consumers)];
    roles.resize(1 + consumers, format!("{await_item}\nassert($items > 0); $items--; {unlock}"));
    Part {
        name: format!("condition, {flaw}"),
        globals: "static pthread_mutex_t $lock = PTHREAD_MUTEX_INITIALIZER;\n\
            static pthread_cond_t $filled = PTHREAD_COND_INITIALIZER; static int $items;"
            .into(),
        roles,
        waits: true,
        ..Part::default()
    }
}

fn publication(is_harmless: bool, _threads: usize, dice: &mut Dice) -> Part {
    let (fill, publish) =
        ("‹*fresh = 7;¦memcpy(fresh, &(int){7}, sizeof *fresh);›", "$box = fresh;");
    let is_early = !is_harmless && !dice.one_in(3);
    let steps = if is_early { [publish, fill] } else { [fill, publish] }.join(" ");
    let qualifier = if is_harmless { "_Atomic " } else { "‹¦volatile ¦_Atomic ›" };
    let check = "EXPECT(*seen ‹== 7¦!= 12345›);";
    Part {
        name: "publication".into(),
        globals: format!("‹static ¦›int *{qualifier}$box;"),
        roles: vec![
            format!("int *fresh = ‹malloc(¦calloc(1, ›sizeof *fresh); {steps}"),
            format!("int *seen; ‹if ((seen = $box))¦while (!(seen = $box)) {SPIN}› {check}"),
        ],
        teardown: "free($box);".into(),
        waits: true,
        ..Part::default()
    }
}

/// The user says that it is done after its last use of the mutex, or too early.
fn destroyed_mutex(is_harmless: bool, _threads: usize, dice: &mut Dice) -> Part {
    let mut steps = vec![
        "‹pthread_mutex_lock($lock)¦EXPECT(pthread_mutex_lock($lock) == 0)›;",
        "@kept[SELF]++;",
        "pthread_mutex_unlock($lock);",
    ];
    steps.insert(if is_harmless { steps.len() } else { dice.below(steps.len()) }, "$done = 1;");
    let kind = if is_harmless { "atomic_int" } else { "‹atomic_int¦volatile int›" };
    let destroy = "‹pthread_mutex_destroy($lock)¦assert(pthread_mutex_destroy($lock) == 0)›;";
    Part {
        name: "destroyed-mutex".into(),
        globals: format!("static pthread_mutex_t *$lock; static {kind} $done;"),
        setup: "$lock = malloc(sizeof *$lock); pthread_mutex_init($lock, NULL);".into(),
        roles: vec![
            steps.join(" ").replace("EXPECT", "assert"),
            format!("while (!$done) {SPIN}\n{destroy}‹ free($lock);¦›"),
        ],
        waits: true,
        ..Part::default()
    }
}

/// A thread unlocks if a flag says that the mutex is held. The flag is its own, or shared.
fn foreign_unlock(is_harmless: bool, _threads: usize, _dice: &mut Dice) -> Part {
    let held = if is_harmless { "$held[SELF]" } else { "$held[0]" };
    let unlock = "‹pthread_mutex_unlock(&$lock)¦assert(pthread_mutex_unlock(&$lock) == 0)›;";
    let release = format!("if ({held}) {{ {held} = 0; {unlock} }}");
    let work =
        format!("pthread_mutex_lock(&$lock); {held} = 1; EXPECT(++$inside == 1); $inside--;");
    Part {
        name: "foreign-unlock".into(),
        globals: "static pthread_mutex_t $lock; static volatile int $held[3], $inside;".into(),
        setup: "pthread_mutexattr_t kind; pthread_mutexattr_init(&kind);\n\
            pthread_mutexattr_settype(&kind, PTHREAD_MUTEX_‹NORMAL¦ERRORCHECK¦RECURSIVE›);\n\
            pthread_mutex_init(&$lock, &kind);"
            .into(),
        roles: vec![format!("{work}\n{release}"), format!("{release}‹¦\n{work}\n{release}›")],
        ..Part::default()
    }
}

fn nested_locks(is_harmless: bool, _threads: usize, _dice: &mut Dice) -> Part {
    let nest = |outer: usize| {
        let inner = outer ^ 1;
        format!(
            "pthread_mutex_lock(&@mutexes[{outer}]); pthread_mutex_lock(&@mutexes[{inner}]); $moves++;\n\
             pthread_mutex_unlock(&@mutexes[{inner}]); pthread_mutex_unlock(&@mutexes[{outer}]);"
        )
    };
    Part {
        name: "nested-locks".into(),
        globals: "static int $moves;".into(),
        roles: vec![nest(0), nest(usize::from(!is_harmless))],
        teardown: "EXPECT($moves == 2);".into(),
        ..Part::default()
    }
}
