using System;
using System.Collections.Generic;
using System.IO;
using System.Linq;
using System.Runtime.InteropServices;
using System.Text;

namespace OmniMotion
{
    /// <summary>As much of protobuf as the client needs. Field numbers are those of the .proto files.</summary>
    sealed class Message
    {
        readonly List<(int Field, int Kind, byte[] Bytes)> fields = new();

        public Message Add(int field, byte[] bytes, int kind = 2)
        {
            fields.Add((field, kind, bytes));
            return this;
        }

        public Message Add(int field, string text) => Add(field, Encoding.UTF8.GetBytes(text));
        public Message Add(int field, Message inner) => Add(field, inner.Bytes());
        public Message Add(int field, double number) => Add(field, BitConverter.GetBytes(number), 1);
        public Message Add(int field, ulong number) => Add(field, Varint(number), 0);

        public IEnumerable<byte[]> All(int field) =>
            fields.Where(entry => entry.Field == field).Select(entry => entry.Bytes);
        public Message Inner(int field) => Parse(All(field).FirstOrDefault() ?? new byte[0]);
        public string Text(int field) => Encoding.UTF8.GetString(All(field).FirstOrDefault() ?? new byte[0]);
        public int Integer(int field) =>
            All(field).Select(bytes => (int)ReadVarint(new MemoryStream(bytes))).FirstOrDefault();

        public T[] Numbers<T>(int field) where T : struct =>
            MemoryMarshal.Cast<byte, T>(All(field).SelectMany(bytes => bytes).ToArray().AsSpan()).ToArray();

        public byte[] Bytes() => fields.SelectMany(entry => Varint((ulong)(entry.Field << 3 | entry.Kind))
            .Concat(entry.Kind == 2 ? Varint((ulong)entry.Bytes.Length) : new byte[0]).Concat(entry.Bytes)).ToArray();

        public static Message Parse(byte[] bytes)
        {
            var message = new Message();
            var reader = new BinaryReader(new MemoryStream(bytes));
            while (reader.BaseStream.Position < bytes.Length)
            {
                int key = (int)ReadVarint(reader.BaseStream), kind = key & 7;
                var value = kind == 0 ? Varint(ReadVarint(reader.BaseStream))
                    : reader.ReadBytes(kind == 1 ? 8 : kind == 5 ? 4 : (int)ReadVarint(reader.BaseStream));
                message.Add(key >> 3, value, kind);
            }
            return message;
        }

        static byte[] Varint(ulong number)
        {
            var bytes = new List<byte>();
            for (; number >= 128; number >>= 7) bytes.Add((byte)(number | 128));
            bytes.Add((byte)number);
            return bytes.ToArray();
        }

        static ulong ReadVarint(Stream stream)
        {
            ulong number = 0;
            for (int shift = 0; ; shift += 7)
            {
                int next = stream.ReadByte();
                if (next < 0) throw new EndOfStreamException();
                number |= (ulong)(next & 127) << shift;
                if (next < 128) return number;
            }
        }
    }
}
