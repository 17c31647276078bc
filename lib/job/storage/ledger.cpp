#include "job/storage/ledger.hpp"

#include <algorithm>

#include "base/files.hpp"
#include "base/json.hpp"
#include "io/hash.hpp"
#include "io/json_parser.hpp"
#include "job/storage/hdf5_reader.hpp"

namespace mechgraph {
namespace {

std::string lines_of(const std::map<std::string, Ledger::Entry>& entries) {
  std::string text;
  for (const auto& [name, entry] : entries) {
    const Json line{{"file", name}, {"marks", entry.marks}, {"fingerprint", entry.fingerprint}};
    text += format_json_line(line) + "\n";
  }
  return text;
}

std::string mark_from(Index size, const std::string& hash) {
  return fmt::format("{}-{}", size, hash.substr(0, 16));
}

}  // namespace

std::string mark_of(const Path& file, const Path& name) {
  const auto size = static_cast<Index>(std::filesystem::file_size(file));
  if (name.extension() != ".h5" && name.extension() != ".safetensors") return mark_from(size, sha256_of_file(file));
  const Index end = std::min<Index>(size, 1 << 16);
  return mark_from(size, sha256(read_file(file, Range{0, end}) + read_file(file, Range{size - end, size})));
}

std::string mark_of_content(std::string_view content) {
  return mark_from(std::ssize(content), sha256(content));
}

Ledger::Ledger(Path file) : file_(std::move(file)) {
  std::error_code unreachable;
  is_stored_ = std::filesystem::exists(file_, unreachable);
  if (!is_stored_) return;
  std::ifstream lines = open_file(file_);
  std::string line;
  std::getline(lines, line);
  const Json json = parse_json(line, file_.string());
  const JsonFields header(json, file_.string());
  version = header.integer("version", 1, format_version);
  format = header.get<std::string>("format");
  while (std::getline(lines, line)) {
    // A full disk cuts a line short. Its file never got its name.
    if (!Json::accept(line)) continue;
    const Json record = parse_json(line, file_.string());
    const JsonFields entry(record, file_.string());
    if (!stays_inside(entry.get<std::string>("file"))) entry.wrong_value("file", "it lies outside the folder");
    entries[entry.get<std::string>("file")] = {entry.get<std::vector<std::string>>("marks"),
                                               entry.get<std::string>("fingerprint")};
  }
}

void Ledger::record(const std::map<std::string, Entry>& more, Permissions withheld) {
  // So that a job adds to what it has read itself, and never to a line that was cut short.
  if (!has_grown_) save(withheld);
  has_grown_ = true;
  append_to_file(file_, lines_of(more));
  for (const auto& [name, entry] : more) entries[name] = entry;
}

void Ledger::save(Permissions withheld) {
  Target target(file_);
  target.withheld = withheld;
  write_file(target, Json{{"format", format}, {"version", format_version}}.dump() + "\n" + lines_of(entries));
  is_stored_ = true;
}

}  // namespace mechgraph
