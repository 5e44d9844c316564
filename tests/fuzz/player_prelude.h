// Comes first in each source of the player, which then reads files from memory and can start afresh.
#pragma once

#define open mock_open
#define pread mock_pread
#define close mock_close
#define access mock_access
#define stat mock_stat
#define __libc_realloc mock_realloc
#define __libc_free mock_free

#pragma clang section bss = "player_state"
