// Filling in a `struct termios`. No descriptor is a terminal that could take it.

#include <termios.h>

// In `c_iflag`, it says that the speed of input was given as zero.
#define FOLLOWS_OUTPUT (1u << 31)

speed_t cfgetospeed(const struct termios *modes) { return modes->c_cflag & CBAUD; }
speed_t cfgetispeed(const struct termios *modes) {
    return modes->c_iflag & FOLLOWS_OUTPUT ? 0 : cfgetospeed(modes);
}

int cfsetospeed(struct termios *modes, speed_t speed) {
    if (speed & ~CBAUD) return fail_with(EINVAL);
    modes->c_ospeed = speed;
    modes->c_cflag = (modes->c_cflag & ~CBAUD) | speed;
    return 0;
}

// Linux has one speed for both ways.
int cfsetispeed(struct termios *modes, speed_t speed) {
    if (speed & ~CBAUD) return fail_with(EINVAL);
    modes->c_ispeed = speed;
    modes->c_iflag = speed ? modes->c_iflag & ~FOLLOWS_OUTPUT : modes->c_iflag | FOLLOWS_OUTPUT;
    if (speed) modes->c_cflag = (modes->c_cflag & ~CBAUD) | speed;
    return 0;
}

void cfmakeraw(struct termios *modes) {
    modes->c_iflag &= ~(IGNBRK | BRKINT | PARMRK | ISTRIP | INLCR | IGNCR | ICRNL | IXON);
    modes->c_oflag &= ~OPOST;
    modes->c_lflag &= ~(ECHO | ECHONL | ICANON | ISIG | IEXTEN);
    modes->c_cflag = (modes->c_cflag & ~(CSIZE | PARENB)) | CS8;
    modes->c_cc[VMIN] = 1;
    modes->c_cc[VTIME] = 0;
}

char *ctermid(char *buffer) {
    static char own[L_ctermid];
    return strcpy(buffer ?: own, "/dev/tty");
}

int tcsetpgrp(int descriptor, pid_t group) { return tcgetpgrp(descriptor); }
