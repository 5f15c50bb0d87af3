// How a command of `jumar` declares itself. Each is one file that ends in a CommandRegistration.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <variant>
#include <vector>

namespace CLI {  // NOLINT(readability-identifier-naming)
class App;
class Option;
}  // namespace CLI

namespace jumar::cli {

inline constexpr int kDone = 0;
inline constexpr int kFailed = 1;
inline constexpr int kBadUsage = 2;

// A flag or a positional argument. A value that breaks one of its rules is bad usage.
class Flag {
 public:
  explicit Flag(CLI::Option* option) : option_(option) {}

  Flag required() const;
  Flag shown_as(const char* value_name) const;
  Flag within(double least, double most) const;
  Flag one_of(const std::vector<std::string>& choices) const;
  Flag accepted_by(void (*parse)(const std::string&)) const;  // which throws an Error otherwise
  Flag one_value_each() const;                                // of a list: the flag is repeated for the next
  Flag excludes(Flag other) const;
  Flag needs(Flag other) const;

 private:
  CLI::Option* option_;
};

class Command {
 public:
  using Target = std::variant<bool*, int*, int64_t*, double*, std::string*, std::vector<std::string>*>;

  Command(CLI::App& app, int& status) : app_(app), status_(status) {}

  // `work` runs once the whole line has been parsed into the options that this returns. It gives the exit status, or
  // throws an Error.
  template <typename Options>
  Options& runs(int (*work)(const Options&)) {
    const auto options = std::make_shared<Options>();
    set_work([work, options] { return work(*options); });
    return *options;
  }

  // `names` is "-o,--output", or "MODEL" for a positional argument. A bool takes no value.
  Flag add(const char* names, Target target, const char* help);
  void add_json(bool& json) { add("--json", &json, "Print JSON"); }
  // For the words after a lone "--", which are then not parsed.
  void add_rest(std::vector<std::string>& words) { rest_ = &words; }
  std::vector<std::string>* rest() const { return rest_; }
  // A heading in --help for the flags that follow.
  void start_group(const char* title);

 private:
  void set_work(std::function<int()> work);

  CLI::App& app_;
  int& status_;
  std::vector<std::string>* rest_ = nullptr;
};

struct CommandRow {
  const char* name;
  const char* purpose;
  const char* example;  // what follows the name
  void (*declare)(Command&);
};

struct CommandRegistration {
  explicit CommandRegistration(const CommandRow& row);
};

// For a mistake in the command line that no single flag's rule can see. Prints it, and gives kBadUsage.
int bad_usage(const std::string& message);

}  // namespace jumar::cli
