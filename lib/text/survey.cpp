#include "text/survey.hpp"

#include "base/files.hpp"
#include "base/hash.hpp"
#include "base/lines.hpp"
#include "base/progress.hpp"
#include "text/document_files.hpp"

namespace mechgraph {
namespace {

/// In place of `text_bytes`, where reading the extent failed.
constexpr Index unreadable = -1;

/// Runs of small files, and pieces of large ones that hold lines. A file's last piece is open-ended.
Ragged<Extent> cut_into_blocks(const std::vector<Path>& files, Index block_bytes) {
  Ragged<Extent> blocks;
  Index filled = 0;
  for (Index file = 0; file < std::ssize(files); ++file) {
    std::error_code left_to_the_reader;
    const Index size =
        std::max<Index>(static_cast<Index>(std::filesystem::file_size(files[file], left_to_the_reader)), 1);
    const Index step = is_json_lines(files[file]) ? block_bytes : size;
    for (Index begin = 0; begin < size; begin += step) {
      blocks.values.push_back({file, {begin, begin + step < size ? begin + step : whole_file.end}});
      filled += std::min(step, size - begin);
      if (filled < block_bytes) continue;
      blocks.end_row();
      filled = 0;
    }
  }
  if (filled > 0) blocks.end_row();
  return blocks;
}

/// The first place in `bytes` where a line starts, or else their end.
Index first_line_start(const Path& file, Range bytes) {
  if (bytes.begin == 0 || bytes.size() == 0) return bytes.begin;
  std::ifstream stream = open_file(file);
  std::istreambuf_iterator<char> next(stream.seekg(bytes.begin - 1));
  for (Index place = bytes.begin; place < bytes.end && next != std::default_sentinel; ++place, ++next) {
    if (*next == '\n' || *next == '\r') return place;
  }
  return bytes.end;
}

/// Of the lines that start in `bytes`.
Range whole_lines(const Path& file, Range bytes) {
  const Index begin = first_line_start(file, bytes);
  return {begin, begin == bytes.end ? begin : first_line_start(file, {bytes.end, whole_file.end})};
}

std::vector<DocumentRecord> read_block(std::span<const Extent> block, const std::vector<Path>& files,
                                       const std::string& text_field) {
  std::vector<DocumentRecord> records;
  for (const auto& [file, bytes] : block) {
    try {
      const Range lines = whole_lines(files[file], bytes);
      if (lines.size() == 0) continue;
      read_documents(files[file], lines, text_field, [&](const std::string& text, Range place) {
        DocumentRecord record{{file, place}, std::ssize(text), {}, std::hash<std::string>()(text)};
        sha256(text).copy(record.digest.data(), record.digest.size());
        records.push_back(record);
        return true;
      });
    } catch (const InputError&) {
      records.push_back({{file, bytes}, unreadable});
      break;
    }
  }
  return records;
}

}  // namespace

void survey_documents(const Communicator& comm, const std::vector<Path>& files, const std::string& text_field,
                      const std::function<bool(const DocumentRecord&)>& visit, Index block_bytes) {
  Ragged<Extent> blocks;
  if (comm.is_root()) blocks = cut_into_blocks(files, block_bytes);
  comm.broadcast(blocks.offsets);
  comm.broadcast(blocks.values);
  Progress progress("checking the corpus", "blocks", blocks.rows());
  for (Index first = 0; first < blocks.rows(); first += comm.size()) {
    const Index mine = first + comm.rank();
    for (const DocumentRecord& record : comm.all_gather(
             mine < blocks.rows() ? read_block(blocks[mine], files, text_field) : std::vector<DocumentRecord>())) {
      if (record.text_bytes != unreadable) {
        if (!visit(record)) return;
        continue;
      }
      // Only a reading from the start can give the line's number.
      comm.on_root([&] {
        const Path& file = files[record.extent.file];
        read_documents(file, whole_file, text_field, [](const std::string& /*text*/, Range /*place*/) { return true; });
        bad_input("{} was changed while this job was reading it", file.string());
      });
    }
    progress.update(std::min(first + comm.size(), blocks.rows()));
  }
}

}  // namespace mechgraph
