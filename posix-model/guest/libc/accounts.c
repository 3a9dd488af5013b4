// Listing accounts, and reading and writing files of them. Only root may see the shadow file.

#include <grp.h>
#include <pwd.h>
#include <shadow.h>

// Each user has a group of the same name.
static const char *const NAMES[] = {"root", "user", "nobody"};
static size_t users_listed, groups_listed;

void setpwent(void) { users_listed = 0; }
void endpwent(void) { users_listed = 0; }
void setgrent(void) { groups_listed = 0; }
void endgrent(void) { groups_listed = 0; }
struct passwd *getpwent(void) {
    return users_listed < COUNT(NAMES) ? getpwnam(NAMES[users_listed++]) : NULL;
}
struct group *getgrent(void) {
    return groups_listed < COUNT(NAMES) ? getgrnam(NAMES[groups_listed++]) : NULL;
}

// No group lists any members.
int getgrouplist(const char *user, gid_t own, gid_t *groups, int *count) {
    bool fits = *count >= 1;
    if (fits) *groups = own;
    *count = 1;
    return fits ? 1 : -1;
}

struct spwd *getspnam(const char *name) { return null_with(EACCES); }
int lckpwdf(void) { return fail_with(EACCES); }
int ulckpwdf(void) { return -1; }

static bool is_field(const char *text) { return !text || !strpbrk(text, ":\n"); }

int putpwent(const struct passwd *user, FILE *file) {
    if (!user->pw_name || !is_field(user->pw_name) || !is_field(user->pw_passwd) ||
        !is_field(user->pw_dir) || !is_field(user->pw_shell))
        return fail_with(EINVAL);
    char *comment = strdup(user->pw_gecos ?: "");
    for (char *at = comment; (at = strpbrk(at, ":\n"));) *at = ' ';
    int length =
        fprintf(file, "%s:%s:%u:%u:%s:%s:%s\n", user->pw_name, user->pw_passwd ?: "", user->pw_uid,
                user->pw_gid, comment, user->pw_dir ?: "", user->pw_shell ?: "");
    free(comment);
    return length < 0 ? -1 : 0;
}

int putgrent(const struct group *group, FILE *file) {
    if (!group->gr_name || !is_field(group->gr_name) || !is_field(group->gr_passwd))
        return fail_with(EINVAL);
    for (char **member = group->gr_mem; member && *member; member++)
        if (strpbrk(*member, ":,\n")) return fail_with(EINVAL);
    fprintf(file, "%s:%s:%u:", group->gr_name, group->gr_passwd ?: "", group->gr_gid);
    for (char **member = group->gr_mem; member && *member; member++)
        fprintf(file, member == group->gr_mem ? "%s" : ",%s", *member);
    return putc('\n', file) == EOF ? -1 : 0;
}
