// Takes a thread to the landing pad that the plan names. The unwinder stops at every pad.

void *__forebode_exception;

static struct {
    word pads_to_pass;
    unsigned clause;
} landing;

static _Unwind_Reason_Code at_frame(int, _Unwind_Action actions, _Unwind_Exception_Class,
                                    struct _Unwind_Exception *, struct _Unwind_Context *, void *) {
    return actions & _UA_END_OF_STACK ? _URC_END_OF_STACK : _URC_NO_REASON;
}

NO_RETURN static void unwind_to_next_pad(void) {
    static struct _Unwind_Exception carrier;
    __asan_handle_no_return();
    _Unwind_ForcedUnwind(&carrier, at_frame, NULL);
    leave("an exception finds no landing pad");
}

NO_RETURN static void land(void) {
    landing.pads_to_pass = number();
    __forebode_exception = address();
    landing.clause = number();
    read_stop();
    frames = 0;
    unwind_to_next_pad();
}

// Each pad starts with this. Returns which of its clauses applies.
unsigned __forebode_land(void) {
    if (landing.pads_to_pass == 0)
        return landing.clause;
    landing.pads_to_pass--;
    unwind_to_next_pad();
}

NO_RETURN static void jump(void) {
    void *buffer = address();
    int value = number();
    read_stop();
    frames = 0;
    _longjmp(buffer, value);
}
