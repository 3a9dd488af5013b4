CFLAGS = -O2 -MMD -ffunction-sections

program: main.o libtally.a
	$(CXX) -Wl,--gc-sections -o $@ main.o -L. -ltally -pthread
	strip $@

libtally.a: tally.o name.o unused.o
	$(AR) rc $@ $^
	ranlib $@
