import av
import numpy as np

from parkfed.media.damage import DamageTracker


def encoded_noise(count, key_every):
    encoder = av.CodecContext.create("libx264", "w")
    encoder.width, encoder.height, encoder.pix_fmt = 128, 96, "yuv420p"
    encoder.options = {"x264-params": f"keyint={key_every}:scenecut=0:bframes=0"}
    noise = np.random.default_rng(0).integers(0, 256, (count, 96, 128, 3), np.uint8)
    frames = [av.VideoFrame.from_ndarray(pixels) for pixels in noise]
    return [bytes(packet) for frame in [*frames, None] for packet in encoder.encode(frame)]


def test_damage_lasts_until_the_next_key_frame():
    packets = encoded_noise(12, key_every=5)
    packets[2] = packets[2][: len(packets[2]) // 2]
    decoder, damage = av.CodecContext.create("h264", "r"), DamageTracker()
    frames = [frame for packet in packets for frame in decoder.decode(av.Packet(packet))]
    assert [index for index, frame in enumerate(frames) if damage.is_damaged(frame)] == [2, 3, 4]
