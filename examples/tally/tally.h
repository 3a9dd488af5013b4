// A sum that several threads add to.
void tally_add(int amount);
void tally_add_batch(const int *amounts, int count);
long tally_total(void);
