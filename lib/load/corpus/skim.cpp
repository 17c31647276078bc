#include "load/corpus/skim.hpp"

#include "base/strings.hpp"

namespace mechgraph {
namespace {

constexpr Index enough_text = Index{1} << 22;
/// Where a part of a file goes on beyond this, as a packed file does, its end is not awaited.
constexpr Index most_text = Index{1} << 24;

/// For each byte of a file that has not been looked into.
double usual_text(const Path& file) {
  const std::string format = format_extension(file);
  if (format == ".parquet") return 1.7;
  return format == lower_case(file.extension().string()) ? 1 : 2.8;
}

}  // namespace

double Skim::bytes_of_files(Index count) const {
  double bytes = 0;
  for (const Path& file : std::span(*files_).first(count)) bytes += static_cast<double>(file_size(file));
  return bytes;
}

void Skim::end_with_part(Index file, Index position) {
  const Path& path = (*files_)[file];
  const auto size = static_cast<Index>(file_size(path));
  double all = 0;
  double covered = 0;
  // At most 100,000 parts, however large the file is.
  for (const FilePart& part : DocumentFile::open(path, *options_)->parts(std::max(enough_text / 16, size / 100'000))) {
    all += static_cast<double>(part.bytes);
    if (end_ || part.positions.end <= position) continue;
    end_ = {file, part.positions.end};
    covered = all;
  }
  covered_bytes_ = bytes_of_files(file) + size * covered / std::max(all, 1.0);
}

bool Skim::takes(const DocumentRecord& record) {
  const std::pair place(record.extent.file, record.extent.positions.begin);
  if (stops_early_ && !end_ && text_bytes_ >= enough_text) end_with_part(place.first, place.second);
  if (end_ && (place >= *end_ || text_bytes_ >= most_text)) {
    if (place < *end_) covered_bytes_ = 0;
    has_stopped_ = true;
    return false;
  }
  if (record.kind == DocumentRecord::Kind::document) text_bytes_ += record.bytes;
  return true;
}

double Skim::text_in(const Path& file, Index bytes) const {
  return bytes * (has_stopped_ && covered_bytes_ > 0 ? text_bytes_ / covered_bytes_ : usual_text(file));
}

double Skim::unread_text() const {
  if (!has_stopped_) return 0;
  double all = 0;
  for (const Path& file : *files_) all += text_in(file, static_cast<Index>(file_size(file)));
  return std::max(all - static_cast<double>(text_bytes_), 1.0);
}

}  // namespace mechgraph
