// Ends the process with a short report and a reproducer when Plumb itself
// fails.

#include "Commands.h"

#include "plumb/Support/Text.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/ErrorHandling.h"
#include "llvm/Support/FileSystem.h"
#include "llvm/Support/FormatVariadic.h"
#include "llvm/TargetParser/Host.h"

#include <csignal>
#include <execinfo.h>
#include <fcntl.h>
#include <unistd.h>

using namespace plumb;
using runtime::ErrorKind;

// Prepared at the start, since a signal handler cannot allocate.
static llvm::SmallString<128> reproducerPath;
static std::string reproducer;

/// Safe in a signal handler.
static bool print(int file, std::initializer_list<llvm::StringRef> parts) {
  return llvm::all_of(parts, [&](llvm::StringRef part) {
    return write(file, part.data(), part.size()) == std::ssize(part);
  });
}

static void prepareReproducer(llvm::ArrayRef<const char *> command) {
  llvm::sys::fs::createUniquePath("plumb-crash-%%%%%%%%.sh", reproducerPath,
                                  /*MakeAbsolute=*/true);
  llvm::SmallString<128> folder;
  if (llvm::sys::fs::current_path(folder))
    folder = ".";
  std::string program =
      llvm::sys::fs::getMainExecutable(command.front(), &reproducer);
  reproducer = llvm::formatv(
      "#!/bin/sh\n"
      "# Repeats a command that failed in plumb {0}, on a {1} CPU.\n"
      "# Set PLUMB to try another build.\n"
      "plumb=${{PLUMB:-{2}}\n"
      "cd {3} || exit\n"
      "exec \"$plumb\" {4}\n",
      PLUMB_VERSION, llvm::sys::getHostCPUName(), quoteForShell(program),
      quoteForShell(folder),
      llvm::join(llvm::map_range(command.drop_front(), quoteForShell), " "));
}

/// The shell never reads past `exec`, so the stack can follow as it is.
static void leaveReproducer(llvm::ArrayRef<void *> stack) {
  int file = open(reproducerPath.c_str(), O_WRONLY | O_CREAT | O_EXCL, S_IRWXU);
  if (file < 0 || !print(file, {reproducer, "\n"}))
    return;
  backtrace_symbols_fd(stack.data(), int(stack.size()), file);
  close(file);
  print(STDERR_FILENO, {" note: the reproducer ", reproducerPath,
                        " repeats the failure; please send it too\n"});
}

void command::leaveReproducer() { ::leaveReproducer({}); }

[[noreturn]] static void dieOfFault(llvm::StringRef cause) {
  print(STDERR_FILENO, {"error: internal error: ", cause,
                        "\n note: ", kInternalFaultNote, "\n"});
  void *stack[64];
  leaveReproducer(llvm::ArrayRef(stack, backtrace(stack, std::size(stack))));
  _exit(static_cast<int>(ErrorKind::Internal));
}

static constexpr std::pair<int, llvm::StringLiteral> kCrashes[] = {
    {SIGABRT, "aborted (SIGABRT)"},
    {SIGBUS, "bus error (SIGBUS)"},
    {SIGFPE, "arithmetic fault (SIGFPE)"},
    {SIGILL, "illegal instruction (SIGILL)"},
    {SIGSEGV, "invalid memory access (SIGSEGV)"},
    {SIGTRAP, "trap (SIGTRAP)"}};

static void reportCrash(int number) {
  for (auto [known, cause] : kCrashes)
    if (known == number)
      dieOfFault(cause);
}

void command::installCrashReport(llvm::ArrayRef<const char *> command) {
  prepareReproducer(command);
  // The first call loads a library, which a signal handler must not do.
  void *frame = nullptr;
  backtrace(&frame, 1);

  // The crash may be an overflow of the usual stack.
  static char memory[1 << 16];
  stack_t stack{.ss_sp = memory, .ss_size = sizeof(memory)};
  sigaltstack(&stack, nullptr);

  struct sigaction action = {};
  action.sa_handler = reportCrash;
  action.sa_flags = SA_ONSTACK;
  for (int number : llvm::make_first_range(kCrashes))
    sigaction(number, &action, nullptr);

  llvm::install_fatal_error_handler(
      [](void *, const char *reason, bool) { dieOfFault(reason); });
  llvm::install_bad_alloc_error_handler([](void *, const char *, bool) {
    print(STDERR_FILENO, {"error: out of memory\n"});
    _exit(static_cast<int>(ErrorKind::Input));
  });
}
