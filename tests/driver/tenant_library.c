const char* whose(void);

#ifdef AS_PLUGIN
const char* ask_through_plugin(void) { return whose(); }
#else
int library_counter = 1000;

__attribute__((constructor)) static void construct(void) { library_counter += 10; }

const char* ask_through_library(void) { return whose(); }
int read_library_counter(void) { return library_counter; }
#endif
