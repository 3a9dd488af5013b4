#ifdef __cplusplus
extern "C" {
#endif

void tally_add(int amount);
int tally_get(void);
const char *tally_name(void);

#ifdef __cplusplus
}
#endif
